// SPDX-License-Identifier: MIT
#include "profile/off_cpu.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/util.h"

/*
 * A thread's history is kept for at least MEMORY_TIME, unless all the histories together would
 * exceed ALLOWANCE entries.
 */
#define MEMORY_TIME (10 * NS_PER_S)
#define ALLOWANCE 524288
#define SHORTEST_HISTORY 16
#define MAX_THREADS 16384

/*
 * One time off the CPU: the thread blocked at @left, became runnable at @woken, and ran again at
 * @back. @waiting and @blocked are the thread's running totals up to @back.
 */
struct off_cpu_span {
	int64_t left, woken, back;
	int64_t waiting, blocked;
};

struct history {
	uint32_t thread;
	struct off_cpu_span *off_cpu; /* in order, and not overlapping */
	size_t count, capacity;
};

static void history_free(struct off_cpu *off_cpu, struct history *history)
{
	off_cpu->capacity -= history->capacity;
	free(history->off_cpu);
	free(history);
}

/*
 * No event says that a thread has exited, so when room runs out, drop the histories of the threads
 * that have been quiet for MEMORY_TIME.
 */
static void off_cpu_sweep(struct off_cpu *off_cpu, int64_t now)
{
	struct table kept = { 0 };
	struct history *history;

	if (now - off_cpu->swept_at < NS_PER_S && now >= off_cpu->swept_at)
		return;
	off_cpu->swept_at = now;
	table_for_each(&off_cpu->threads, history)
		if (!history->count ||
		    now - history->off_cpu[history->count - 1].back > MEMORY_TIME ||
		    table_put(&kept, history->thread, history))
			history_free(off_cpu, history);
	table_release(&off_cpu->threads);
	off_cpu->threads = kept;
}

static int history_make_room(struct off_cpu *off_cpu, struct history *history, int64_t now)
{
	size_t old = history->capacity, half = history->count / 2;

	if (history->count < history->capacity)
		return 0;
	if (history->count >= SHORTEST_HISTORY &&
	    (off_cpu->capacity + old > ALLOWANCE ||
	     now - history->off_cpu[half].back > MEMORY_TIME)) {
		history->count -= half;
		memmove(history->off_cpu, history->off_cpu + half,
			history->count * sizeof(*history->off_cpu));
		return 0;
	}
	if (array_reserve(history->off_cpu, history->capacity, history->count + 1))
		return -ENOMEM;
	off_cpu->capacity += history->capacity - old;
	return 0;
}

int off_cpu_add(struct off_cpu *off_cpu, const struct event *event)
{
	struct off_cpu_span next = { .woken = event->time - event->cpu_wait, .back = event->time };
	struct history *history;

	if (off_cpu->threads.count == MAX_THREADS || off_cpu->capacity > ALLOWANCE / 2)
		off_cpu_sweep(off_cpu, event->time);
	history = table_get(&off_cpu->threads, event->thread);
	if (!history) {
		if (!event->thread || off_cpu->threads.count == MAX_THREADS)
			return 0;
		history = calloc(1, sizeof(*history));
		if (!history || table_put(&off_cpu->threads, event->thread, history)) {
			free(history);
			return -ENOMEM;
		}
		history->thread = event->thread;
	}
	next.left = next.woken - event->blocked;
	if (history->count) {
		const struct off_cpu_span *last = &history->off_cpu[history->count - 1];

		if (next.back < last->back)
			return 0;
		next.left = MAX(next.left, last->back);
		next.woken = MAX(next.woken, last->back);
		next.waiting = last->waiting;
		next.blocked = last->blocked;
	}
	next.waiting += next.back - next.woken;
	next.blocked += next.woken - next.left;
	if (history_make_room(off_cpu, history, event->time))
		return -ENOMEM;
	history->off_cpu[history->count++] = next;
	return 0;
}

/* The sums up to @time, which is not before the history's start. */
static struct off_cpu_span history_at(const struct history *history, int64_t time)
{
	size_t low = 0, high = history->count;
	struct off_cpu_span at;

	while (high - low > 1) {
		size_t middle = low + (high - low) / 2;

		*(history->off_cpu[middle].left <= time ? &low : &high) = middle;
	}
	at = history->off_cpu[low];
	at.waiting -= at.back - MIN(MAX(time, at.woken), at.back);
	at.blocked -= at.woken - MIN(time, at.woken);
	return at;
}

void off_cpu_split(const struct off_cpu *off_cpu, uint32_t thread, int64_t begin, int64_t end,
		   struct split *split)
{
	const struct history *history = table_get(&off_cpu->threads, thread);
	struct off_cpu_span from, to;

	if (!history || !history->count || begin < history->off_cpu[0].left)
		return;
	from = history_at(history, begin);
	to = history_at(history, end);
	split->frames++;
	split->waiting += (double)(to.waiting - from.waiting);
	split->blocked += (double)(to.blocked - from.blocked);
	split->running +=
		(double)(end - begin - (to.waiting - from.waiting) - (to.blocked - from.blocked));
}

void off_cpu_release(struct off_cpu *off_cpu)
{
	struct history *history;

	table_for_each(&off_cpu->threads, history)
		history_free(off_cpu, history);
	table_release(&off_cpu->threads);
}
