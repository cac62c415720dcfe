/* SPDX-License-Identifier: MIT */
/*
 * The set of stages that one thread is in, with the order in which it entered them. Every begin and
 * end updates the set, while only the rare wait needs the order. So it is a small hash table and
 * not a stack: a stage's home place is its id modulo the size, and a serial gives the order. All
 * zeroes is an empty set.
 */
#ifndef INTERPRET_CALL_SET_H
#define INTERPRET_CALL_SET_H

#include <stdbool.h>
#include <stdint.h>

#include "base/util.h"

#define CALL_SET_SIZE 16

struct call {
	uint32_t stage;
	uint32_t serial;
	int64_t waited; /* time in the stage that was spent in waits which are not work */
};

struct call_set {
	/*
	 * Each has a bit for each place. @displaced marks the stages that are not in their home
	 * place.
	 */
	uint32_t used, displaced;
	uint32_t serial;
	struct call places[CALL_SET_SIZE];
};

#define call_set_for_each(set, call, mask)                                                      \
	for (uint32_t left_ = (mask); left_ && ((call) = &(set)->places[__builtin_ctz(left_)]); \
	     left_ &= left_ - 1)

/* Zero for the one that was added last. */
static inline uint32_t call_age(const struct call_set *set, const struct call *call)
{
	return set->serial - call->serial;
}

static inline bool call_set_has_at_home(const struct call_set *set, uint32_t stage)
{
	return set->used >> stage % CALL_SET_SIZE & 1 &&
	       set->places[stage % CALL_SET_SIZE].stage == stage;
}

/*
 * The fast path of call_set_remove(), for a @stage that is in its home place and has not waited.
 * Returns false, and changes nothing, in any other case.
 */
static inline bool call_set_remove_unwaited(struct call_set *set, uint32_t stage)
{
	if (!call_set_has_at_home(set, stage) || set->places[stage % CALL_SET_SIZE].waited)
		return false;
	set->used ^= 1U << stage % CALL_SET_SIZE;
	return true;
}

/* Take @stage out. Gives the time that was waited in it, or -1 if it was not there. */
static inline int64_t call_set_remove(struct call_set *set, uint32_t stage)
{
	uint32_t place = stage % CALL_SET_SIZE;
	const struct call *call;

	if (likely(call_set_has_at_home(set, stage))) {
		set->used ^= 1U << place;
		return set->places[place].waited;
	}
	call_set_for_each(set, call, set->displaced & set->used) {
		if (call->stage == stage) {
			set->used ^= 1U << (call - set->places);
			return call->waited;
		}
	}
	return -1;
}

/* Find a place for @stage: a free one, or else that of the oldest stage. */
static __attribute__((noinline, unused)) uint32_t call_set_make_room(struct call_set *set,
								     uint32_t stage)
{
	uint32_t place = stage % CALL_SET_SIZE;

	call_set_remove(set, stage);
	for (uint32_t i = 0; i < CALL_SET_SIZE && set->used >> place & 1; i++)
		if (!(set->used >> i & 1) ||
		    call_age(set, &set->places[i]) > call_age(set, &set->places[place]))
			place = i;
	set->displaced &= set->used & ~(1U << place);
	set->displaced |= (uint32_t)(place != stage % CALL_SET_SIZE) << place;
	return place;
}

/*
 * Add @stage, or replace its entry if it has one. Each stage is in the set only once, so the many
 * frames in a queue cannot push other stages out.
 */
static inline void call_set_add(struct call_set *set, uint32_t stage, int64_t waited)
{
	uint32_t place = stage % CALL_SET_SIZE;

	if (unlikely(set->displaced | (set->used >> place & 1)))
		place = call_set_make_room(set, stage);
	set->used |= 1U << place;
	set->places[place] = (struct call){ stage, ++set->serial, waited };
}

#endif
