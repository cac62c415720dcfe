/* SPDX-License-Identifier: MIT */
/*
 * Settling: a hop's route is followed back only some time after the hop has ended. The evidence for
 * it may come late, such as a link, the end of a caller, or a send from a board whose clock is
 * behind.
 */
#ifndef LINEAGE_SETTLING_H
#define LINEAGE_SETTLING_H

#include "lineage/hop.h"

/* Follow the hops that were over by @time. */
void settle_until(struct lineage *lineage, int64_t time);

#endif
