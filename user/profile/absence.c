// SPDX-License-Identifier: MIT
#include "profile/absence.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/util.h"

/* A history is kept for this long at least, as far as the allowance goes. */
#define MEMORY_TIME (10 * NS_PER_S)
#define ALLOWANCE 524288
#define SHORTEST_HISTORY 16
#define MAX_THREADS 16384

/* The sums are those of the thread's history up to @back. */
struct absence {
	int64_t left, woken, back;
	int64_t waiting, blocked;
};

struct history {
	uint32_t thread;
	struct absence *absences; /* in order, and not overlapping */
	size_t count, capacity;
};

static void history_free(struct absences *absences, struct history *history)
{
	absences->capacity -= history->capacity;
	free(history->absences);
	free(history);
}

/* Nothing tells of a thread's end, so when room runs out, those that have been quiet go. */
static void absences_sweep(struct absences *absences, int64_t now)
{
	struct table kept = { 0 };
	struct history *history;

	if (now - absences->swept_at < NS_PER_S && now >= absences->swept_at)
		return;
	absences->swept_at = now;
	table_for_each(&absences->threads, history)
		if (!history->count ||
		    now - history->absences[history->count - 1].back > MEMORY_TIME ||
		    table_put(&kept, history->thread, history))
			history_free(absences, history);
	table_release(&absences->threads);
	absences->threads = kept;
}

static int history_make_room(struct absences *absences, struct history *history, int64_t now)
{
	size_t old = history->capacity, half = history->count / 2;

	if (history->count < history->capacity)
		return 0;
	if (history->count >= SHORTEST_HISTORY &&
	    (absences->capacity + old > ALLOWANCE ||
	     now - history->absences[half].back > MEMORY_TIME)) {
		history->count -= half;
		memmove(history->absences, history->absences + half,
			history->count * sizeof(*history->absences));
		return 0;
	}
	if (array_reserve(history->absences, history->capacity, history->count + 1))
		return -ENOMEM;
	absences->capacity += history->capacity - old;
	return 0;
}

int absences_add(struct absences *absences, const struct event *event)
{
	struct absence next = { .woken = event->time - event->cpu_wait, .back = event->time };
	struct history *history;

	if (absences->threads.count == MAX_THREADS || absences->capacity > ALLOWANCE / 2)
		absences_sweep(absences, event->time);
	history = table_get(&absences->threads, event->thread);
	if (!history) {
		if (!event->thread || absences->threads.count == MAX_THREADS)
			return 0;
		history = calloc(1, sizeof(*history));
		if (!history || table_put(&absences->threads, event->thread, history)) {
			free(history);
			return -ENOMEM;
		}
		history->thread = event->thread;
	}
	next.left = next.woken - event->blocked;
	if (history->count) {
		const struct absence *last = &history->absences[history->count - 1];

		if (next.back < last->back)
			return 0;
		next.left = MAX(next.left, last->back);
		next.woken = MAX(next.woken, last->back);
		next.waiting = last->waiting;
		next.blocked = last->blocked;
	}
	next.waiting += next.back - next.woken;
	next.blocked += next.woken - next.left;
	if (history_make_room(absences, history, event->time))
		return -ENOMEM;
	history->absences[history->count++] = next;
	return 0;
}

/* The sums up to @time, which is not before the history's start. */
static struct absence history_at(const struct history *history, int64_t time)
{
	size_t low = 0, high = history->count;
	struct absence at;

	while (high - low > 1) {
		size_t middle = low + (high - low) / 2;

		*(history->absences[middle].left <= time ? &low : &high) = middle;
	}
	at = history->absences[low];
	at.waiting -= at.back - MIN(MAX(time, at.woken), at.back);
	at.blocked -= at.woken - MIN(time, at.woken);
	return at;
}

void absences_split(const struct absences *absences, uint32_t thread, int64_t begin, int64_t end,
		    struct split *split)
{
	const struct history *history = table_get(&absences->threads, thread);
	struct absence from, to;

	if (!history || !history->count || begin < history->absences[0].left)
		return;
	from = history_at(history, begin);
	to = history_at(history, end);
	split->frames++;
	split->waiting += (double)(to.waiting - from.waiting);
	split->blocked += (double)(to.blocked - from.blocked);
	split->running +=
		(double)(end - begin - (to.waiting - from.waiting) - (to.blocked - from.blocked));
}

void absences_release(struct absences *absences)
{
	struct history *history;

	table_for_each(&absences->threads, history)
		history_free(absences, history);
	table_release(&absences->threads);
}
