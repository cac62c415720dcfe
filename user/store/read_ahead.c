// SPDX-License-Identifier: MIT
/*
 * The thread fills a ring of batches and the caller empties it. Each side posts the semaphore on
 * which the other waits, @filled or @emptied, which also orders the batch's contents.
 *
 * The inner trace's names belong to the thread. When they change, it sends an empty batch that asks
 * the caller to copy them, and stands still until @copied is posted.
 */
#include "store/read_ahead.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"

/* Each batch costs the caller a system call to wake the thread, so they are large. */
#define BATCH_SIZE 16384
#define BATCH_COUNT 3

struct batch {
	enum {
		BATCH_EVENTS,
		BATCH_NAMES,
		BATCH_LAST
	} type;
	int count; /* for the last, 0 or a negative errno */
	struct event events[BATCH_SIZE];
};

struct read_ahead {
	struct trace trace;
	struct trace *inner;
	pthread_t thread;
	sem_t filled, emptied, copied;
	atomic_bool closing;
	struct error error;
	uint64_t head; /* the thread's */
	uint64_t tail; /* the caller's */
	struct batch *held; /* by the caller */
	struct batch batches[BATCH_COUNT];
};

static void wait_for(sem_t *semaphore)
{
	while (sem_wait(semaphore) && errno == EINTR)
		;
}

/* Send the current batch as @type, and start the next. */
static struct batch *send_batch(struct read_ahead *ahead, int type)
{
	struct batch *next;

	ahead->batches[ahead->head++ % BATCH_COUNT].type = type;
	sem_post(&ahead->filled);
	if (!ahead->closing)
		wait_for(&ahead->emptied);
	next = &ahead->batches[ahead->head % BATCH_COUNT];
	next->count = 0;
	return next;
}

static uint64_t names_age(const struct names *names)
{
	return (uint64_t)names->revision + names->stage_count + names->stream_count +
	       names->edge_count + names->stacks.count;
}

static struct batch *send_names(struct read_ahead *ahead)
{
	struct batch *next;

	send_batch(ahead, BATCH_EVENTS);
	next = send_batch(ahead, BATCH_NAMES);
	if (!ahead->closing)
		wait_for(&ahead->copied);
	return next;
}

static struct batch *send_events(struct read_ahead *ahead, struct batch *batch,
				 const struct event *events, int count)
{
	while (count > 0) {
		int part = MIN(count, BATCH_SIZE - batch->count);

		memcpy(batch->events + batch->count, events, part * sizeof(*events));
		batch->count += part;
		events += part;
		count -= part;
		if (batch->count == BATCH_SIZE)
			batch = send_batch(ahead, BATCH_EVENTS);
	}
	return batch;
}

static void *run(void *context)
{
	struct read_ahead *ahead = context;
	struct trace *inner = ahead->inner;
	struct batch *batch = ahead->batches;
	uint64_t age = 0;
	int count;

	do {
		const struct event *events;

		count = inner->read(inner, &events, &ahead->error);
		if (age != names_age(&inner->names))
			batch = send_names(ahead);
		age = names_age(&inner->names);
		batch = send_events(ahead, batch, events, count);
	} while (count > 0 && !ahead->closing);
	send_batch(ahead, BATCH_EVENTS)->count = count;
	send_batch(ahead, BATCH_LAST);
	return NULL;
}

static int ahead_read(struct trace *trace, const struct event **events, struct error *error)
{
	struct read_ahead *ahead = container_of(trace, struct read_ahead, trace);

	while (!ahead->held || ahead->held->type != BATCH_LAST) {
		if (ahead->held)
			sem_post(&ahead->emptied);
		wait_for(&ahead->filled);
		ahead->held = &ahead->batches[ahead->tail++ % BATCH_COUNT];
		*events = ahead->held->events;
		if (ahead->held->type == BATCH_EVENTS && ahead->held->count)
			return ahead->held->count;
		if (ahead->held->type != BATCH_NAMES)
			continue;
		if (names_catch_up(&trace->names, &ahead->inner->names))
			return error_no_memory(error);
		sem_post(&ahead->copied);
	}
	trace->info = ahead->inner->info;
	if (ahead->held->count)
		*error = ahead->error;
	return ahead->held->count;
}

static void ahead_close(struct trace *trace)
{
	struct read_ahead *ahead = container_of(trace, struct read_ahead, trace);

	ahead->closing = true;
	sem_post(&ahead->emptied);
	sem_post(&ahead->copied);
	pthread_join(ahead->thread, NULL);
	ahead->inner->close(ahead->inner);
	names_release(&trace->names);
	free(ahead);
}

int read_ahead_start(struct trace **trace, struct error *error)
{
	struct read_ahead *ahead = calloc(1, sizeof(*ahead));
	int status;

	if (!ahead)
		return error_no_memory(error);
	ahead->inner = *trace;
	ahead->trace.info = ahead->inner->info;
	ahead->trace.read = ahead_read;
	ahead->trace.close = ahead_close;
	sem_init(&ahead->filled, 0, 0);
	sem_init(&ahead->emptied, 0, BATCH_COUNT - 1);
	sem_init(&ahead->copied, 0, 0);
	status = pthread_create(&ahead->thread, NULL, run, ahead);
	if (status) {
		free(ahead);
		return error_set(error, -status, "cannot start a thread: %s", strerror(status));
	}
	*trace = &ahead->trace;
	return 0;
}
