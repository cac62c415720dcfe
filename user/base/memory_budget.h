/* SPDX-License-Identifier: MIT */
/*
 * The recorder's one budget, --memory-limit, for all that grows with the rate of events or the
 * number of processes. Each use has a fixed part of it, so that a stalled disk cannot take what the
 * merge needs, and the users whose programs are followed get equal shares of each part.
 */
#ifndef BASE_MEMORY_BUDGET_H
#define BASE_MEMORY_BUDGET_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MEMORY_BUDGET_MIN (32LL << 20)
#define MEMORY_BUDGET_DEFAULT (384LL << 20)
#define MEMORY_BUDGET_MAX (4095LL << 20)

/*
 * Each part's share of the budget, in 64ths. A recorder uses either BUDGET_BACKLOG or, if it is a
 * flight recorder, the three BUDGET_FLIGHT_ parts.
 */
enum budget_part {
	BUDGET_MERGE = 8, /* events that are being put in order */
	BUDGET_MAPPED = 8, /* the programs' buffers, as far as they are mapped here */
	BUDGET_RINGS = 8, /* in the kernel, for probes and devices */
	BUDGET_BACKLOG = 22, /* events that wait for a slow disk */
	BUDGET_FLIGHT_HELD = 17,
	BUDGET_FLIGHT_WAITING = 17, /* dumps that wait for room on the disk */
	BUDGET_FLIGHT_BACKLOG = 6,
};

struct memory_budget {
	int64_t total;
	atomic_uint other_users; /* written by the main thread, and read by any */
	/* These two are the main thread's. */
	int64_t in_rings;
	bool ring_was_cut; /* one got less than it wanted */
};

/* One user's bytes for @part. A @budget of NULL is the default one. */
static inline size_t memory_budget_share(const struct memory_budget *budget, enum budget_part part)
{
	if (!budget)
		return MEMORY_BUDGET_DEFAULT / 64 * part;
	return (size_t)(budget->total / 64 * part / (1 + budget->other_users));
}

/* As @most, for a kind of ring that each process has, so that some is left for the last of them. */
#define BUDGET_ONE_OF_MANY (1 / 6.0)

/*
 * Set aside a ring of up to @wanted bytes, but no more than the fraction @most of what is left.
 * Gives its size: @wanted, or a lower power of two that is at least 64K. @budget may be NULL.
 */
int64_t memory_budget_take_ring(struct memory_budget *budget, int64_t wanted, double most);
void memory_budget_return_ring(struct memory_budget *budget, int64_t size);

#endif
