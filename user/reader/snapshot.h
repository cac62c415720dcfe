/* SPDX-License-Identifier: MIT */
/* Copies a summary into the public structs of the reader library. */
#ifndef READER_SNAPSHOT_H
#define READER_SNAPSHOT_H

#include <stagetrace_reader.h>

#include "lineage/visit.h"
#include "profile/summary.h"

/* The summary covers @extent of a recording that began at @start. Gives 0 or -ENOMEM. */
int snapshot_make(struct stagetrace_profile **profile, const struct summary *summary, int64_t start,
		  struct window extent);

#endif
