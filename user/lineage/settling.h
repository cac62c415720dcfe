/* SPDX-License-Identifier: MIT */
/*
 * The wait between a hop's end and following it back. A link, the end of a caller, or a send from
 * a board whose clock is behind may all come after the hops that they explain.
 */
#ifndef LINEAGE_SETTLING_H
#define LINEAGE_SETTLING_H

#include "lineage/hop.h"

/* Follow the hops that were over by @time. */
void settle_until(struct lineage *lineage, int64_t time);

#endif
