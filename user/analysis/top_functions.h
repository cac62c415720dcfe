/* SPDX-License-Identifier: MIT */
/* Naming, in a finding's text, the functions in which the stage spent its time. */
#ifndef ANALYSIS_TOP_FUNCTIONS_H
#define ANALYSIS_TOP_FUNCTIONS_H

#include "profile/profile.h"
#include "profile/summary.h"

/* If the trace has stacks, have bottlenecks and hangs name their functions. Gives 0 or -ENOMEM. */
int top_functions_name(const struct profile *profile, struct summary *summary);

#endif
