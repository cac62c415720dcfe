/* SPDX-License-Identifier: MIT */
/*
 * Assigns intervals to lanes (rows of a timeline) so that none in a lane overlap. Each takes the
 * lowest free lane. A viewer would cut short or drop slices that overlap on one track. A zeroed
 * struct is an empty packer.
 */
#ifndef FORMATS_EXPORT_TRACK_PACKER_H
#define FORMATS_EXPORT_TRACK_PACKER_H

#include <stdint.h>

struct track_packer {
	/*
	 * A binary tree from index 1. Each node holds the earliest time that a lane below is free.
	 */
	int64_t *free_at;
	uint32_t capacity; /* the leaves */
	uint32_t count; /* the lanes in use */
};

/* Returns the lane for an interval, -ENOSPC if all @limit lanes are occupied, or -ENOMEM. */
int track_packer_place(struct track_packer *packer, int64_t begin, int64_t end, uint32_t limit);

void track_packer_release(struct track_packer *packer);

#endif
