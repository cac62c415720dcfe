/* SPDX-License-Identifier: MIT */
/* A reader of the rings, written from the uapi header alone. It keeps every event. */
#ifndef KMOD_READER_H
#define KMOD_READER_H

#include "guest.h"

#define ALL_DEVICES UINT64_MAX
#define SMALL_RINGS (16 << 10)
#define LARGE_RINGS (8 << 20)

struct reader {
	int fd;
	struct stagetrace_start layout;
	char *rings;
	char *tails;
	struct stagetrace_device_event *events;
	size_t count, capacity;
};

static inline struct reader reader_start_with(struct stagetrace_start request)
{
	struct reader reader = { .fd = node_open(), .layout = request };

	MUST(!ioctl(reader.fd, STAGETRACE_IOC_START, &reader.layout));
	reader.rings = mmap(NULL, reader.layout.rings_size, PROT_READ, MAP_SHARED, reader.fd, 0);
	reader.tails = mmap(NULL, reader.layout.tails_size, PROT_READ | PROT_WRITE, MAP_SHARED,
			    reader.fd, reader.layout.tails_offset);
	MUST(reader.rings != MAP_FAILED && reader.tails != MAP_FAILED);
	return reader;
}

static inline struct reader reader_start(uint32_t memory)
{
	return reader_start_with(
		(struct stagetrace_start){ .devices = ALL_DEVICES, .memory = memory });
}

static inline struct stagetrace_ring_head *reader_head(const struct reader *reader, uint32_t ring)
{
	return (struct stagetrace_ring_head *)(reader->rings + ring * reader->layout.stride);
}

static inline uint32_t *reader_tail(const struct reader *reader, uint32_t ring)
{
	return (uint32_t *)(reader->tails + ring * reader->layout.stride);
}

static inline void reader_keep(struct reader *reader, const struct stagetrace_device_event *event)
{
	if (reader->count == reader->capacity) {
		reader->capacity = 2 * reader->capacity + 1024;
		reader->events = reallocarray(reader->events, reader->capacity, sizeof(*event));
		MUST(reader->events);
	}
	reader->events[reader->count++] = *event;
}

static inline void reader_consume(struct reader *reader)
{
	const struct stagetrace_device_event *slots =
		(void *)(reader->rings + reader->layout.events_offset);
	uint32_t size = reader->layout.ring_events;

	for (uint32_t ring = 0; ring < reader->layout.ring_count; ring++, slots += size) {
		uint32_t head = __atomic_load_n(&reader_head(reader, ring)->head, __ATOMIC_ACQUIRE);

		for (uint32_t tail = *reader_tail(reader, ring); tail != head; tail++)
			reader_keep(reader, &slots[tail % size]);
		__atomic_store_n(reader_tail(reader, ring), head, __ATOMIC_RELEASE);
	}
}

static inline void reader_run_ms(struct reader *reader, int ms)
{
	for (int64_t until = now() + ms * NS_PER_MS; now() < until; sleep_ms(5))
		reader_consume(reader);
}

static inline void reader_stop(struct reader *reader)
{
	MUST(!ioctl(reader->fd, STAGETRACE_IOC_STOP));
	reader_consume(reader);
	MUST(!ioctl(reader->fd, STAGETRACE_IOC_FLUSH));
	reader_consume(reader);
}

static inline void reader_unmap(struct reader *reader)
{
	munmap(reader->rings, reader->layout.rings_size);
	munmap(reader->tails, reader->layout.tails_size);
}

static inline void reader_close(struct reader *reader)
{
	reader_unmap(reader);
	close(reader->fd);
	free(reader->events);
}

/* The events of a kind; for losses, how many events they stand for. */
static inline int64_t reader_total(const struct reader *reader, int kind)
{
	int64_t total = 0;

	for (size_t i = 0; i < reader->count; i++)
		if (reader->events[i].kind == kind)
			total += kind == STAGETRACE_EVENT_LOST ? reader->events[i].value : 1;
	return total;
}

static inline int64_t reader_lost(const struct reader *reader)
{
	return reader_total(reader, STAGETRACE_EVENT_LOST);
}

static inline int64_t reader_delivered(const struct reader *reader)
{
	return reader_total(reader, STAGETRACE_EVENT_BEGIN) +
	       reader_total(reader, STAGETRACE_EVENT_END);
}

/* Runs an exerciser command on a CPU, in a thread. */
struct emitter {
	int cpu;
	const char *command;
	pthread_t thread;
	int status;
	bool done;
};

static inline void *emitter_run(void *context)
{
	struct emitter *emitter = context;

	move_to_cpu(emitter->cpu);
	emitter->status = exercise("%s", emitter->command);
	__atomic_store_n(&emitter->done, true, __ATOMIC_RELEASE);
	return NULL;
}

/* Reads while the emitters run, then stops. */
static inline void reader_follow(struct reader *reader, struct emitter *emitters, size_t count)
{
	for (size_t i = 0; i < count; i++)
		MUST(!pthread_create(&emitters[i].thread, NULL, emitter_run, &emitters[i]));
	for (size_t i = 0; i < count; i++) {
		while (!__atomic_load_n(&emitters[i].done, __ATOMIC_ACQUIRE))
			reader_run_ms(reader, 1);
		MUST(!pthread_join(emitters[i].thread, NULL) && !emitters[i].status);
	}
	reader_stop(reader);
}

/* The exerciser's queue repeats the low byte of its job. */
static inline size_t reader_torn(const struct reader *reader)
{
	size_t torn = 0;

	for (size_t i = 0; i < reader->count; i++) {
		const struct stagetrace_device_event *event = &reader->events[i];

		torn += event->kind != STAGETRACE_EVENT_LOST &&
			(event->kind != STAGETRACE_EVENT_BEGIN ||
			 event->queue != (event->value & 0xff));
	}
	return torn;
}

#endif
