/* SPDX-License-Identifier: MIT */
/* A profile's figures together with all that is concluded from them. */
#ifndef ANALYSIS_ANALYSIS_H
#define ANALYSIS_ANALYSIS_H

#include "profile/profile.h"

/*
 * Like profile_summarize(), but also draws the findings. More events may be written afterwards.
 * Returns 0, or -ENOMEM with @summary empty.
 */
int analysis_summarize(const struct profile *profile, struct summary *summary);

#endif
