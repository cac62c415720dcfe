/* SPDX-License-Identifier: MIT */
/*
 * Spreads overlapping intervals over lanes, the lowest that is free first. A viewer cuts short or
 * drops slices that overlap on one track. All zeroes is an empty packer.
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

/* The lane for an interval. -ENOSPC if that would be a new one and there are @limit; or -ENOMEM. */
int track_packer_place(struct track_packer *packer, int64_t begin, int64_t end, uint32_t limit);

void track_packer_release(struct track_packer *packer);

#endif
