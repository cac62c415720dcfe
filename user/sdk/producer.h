/* SPDX-License-Identifier: MIT */
/*
 * The library's private interface, for the GStreamer plugin, which links a hidden copy of it.
 * Like the public one it needs no init call, never blocks, and may be called from any thread.
 */
#ifndef SDK_PRODUCER_H
#define SDK_PRODUCER_H

#include <stdbool.h>
#include <stdint.h>

/* Points into shared memory, at a word that is not zero while someone records. */
extern const uint32_t *producer_gate __attribute__((visibility("hidden")));

/*
 * Changes whenever a new recorder attaches, and in the child of a fork. Whatever a producer has
 * told an earlier recorder, it must then tell again. Zero while nobody records.
 */
static inline uint32_t producer_epoch(void)
{
	return __atomic_load_n(__atomic_load_n(&producer_gate, __ATOMIC_RELAXED), __ATOMIC_RELAXED);
}

/* Whether anyone records. In a launched process that holds from the moment the code is loaded. */
static inline bool producer_enabled(void)
{
	return producer_epoch();
}

/*
 * Store one record, stamped with the time and the thread. Gives false if it was not stored, which
 * counts as one lost event unless nobody records.
 *
 * A @kind from EVENT_RAW up reaches the interpreter untouched: @small as event.stage, @id as
 * event.stream, and @arg zero-extended. One thread's records keep their order.
 */
bool producer_emit(uint8_t kind, uint8_t flags, uint16_t small, uint32_t id, uint32_t arg,
		   int64_t key);

/* The same, for a thread that has read a clock since it last learnt anything from another. */
bool producer_emit_unfenced(uint8_t kind, uint8_t flags, uint16_t small, uint32_t id, uint32_t arg,
			    int64_t key);

#endif
