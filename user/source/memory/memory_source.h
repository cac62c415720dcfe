/* SPDX-License-Identifier: MIT */
/* The source for shared memory: every copy of the library, the GStreamer plugin's included. */
#ifndef SOURCE_MEMORY_MEMORY_SOURCE_H
#define SOURCE_MEMORY_MEMORY_SOURCE_H

#include <sys/types.h>

#include "base/memory_budget.h"
#include "model/names.h"
#include "source/memory/python_probes.h"
#include "source/source.h"

#define MEMORY_MIN_BUFFER (4LL << 10)
#define MEMORY_DEFAULT_BUFFER (32LL << 20)
#define MEMORY_MAX_BUFFER (256LL << 20)

struct memory_status {
	size_t regions_seen;
	size_t regions_alive;
	/* The largest share of its buffer that any region used in the latest pass. */
	double fill;
	int64_t backlog_since; /* records from this time on have yet to be read; or zero */
	uint64_t invalid_events;
	bool missed; /* some process has gone unrecorded for a time */
	/*
	 * The traced processes have started no other since this time, and likewise have mapped no
	 * file either. Each is INT64_MAX unless we would have been told.
	 */
	int64_t forks_settled_at, settled_at;
};

struct memory_source;

/*
 * @buffer is the most ring memory of one region. @names must outlive the source, which sets a limit
 * on the streams in it.
 */
int memory_source_open(struct memory_source **memory, struct names *names, int64_t buffer,
		       note_handler *note, struct error *error);

/* Ask for CPU cycles on begins and ends. Call it before anything else. */
void memory_source_want_cycles(struct memory_source *memory);

/*
 * Record only the stages of @phases. With @closing, a program's streams close when it ends, so that
 * the frames which were open at its exit do not accumulate. They are reported as ongoing. Call it
 * before anything else.
 */
void memory_source_choose(struct memory_source *memory, unsigned int phases, bool closing);

/*
 * Keep within @budget, which outlives the source. A read may then leave a backlog, even the last.
 */
void memory_source_set_budget(struct memory_source *memory, const struct memory_budget *budget);

/* Store what programs report about their Python probes in @probes, which outlives the source. */
void memory_source_set_python_probes(struct memory_source *memory, struct python_probes *probes);

/* The embedded struct source. Its close function frees @memory. */
struct source *memory_source_base(struct memory_source *memory);

/* NAME=VALUE: a process with this in its environment hands its region over as it loads. */
const char *memory_source_variable(const struct memory_source *memory);

/*
 * Find the regions that a running process has, and keep looking for more. What it may have emitted
 * from @since until then is marked as a gap. Zero is for a process that is there from the start.
 */
int memory_source_watch(struct memory_source *memory, pid_t pid, int64_t since,
			struct error *error);

/*
 * Likewise for a child, from the next pass on, in case it does not hand its regions over. Gives 0
 * or -ENOMEM.
 */
int memory_source_watch_child(struct memory_source *memory, pid_t pid, int64_t since);

/* Learn of each region that @pid or its later descendants make, however short their lives. */
void memory_source_watch_descendants(struct memory_source *memory, pid_t pid);

/* The caller traces @pid in another way, or has marked a gap for it. */
void memory_source_note_attached(struct memory_source *memory, pid_t pid);

/* Have the next pass mark a gap of unknown size, since a process has gone unrecorded. */
void memory_source_miss(struct memory_source *memory, int64_t since);

/* Call @tell at least once in each pass for each thread that has new records, with the first's
 * time. */
void memory_source_tell_of_threads(struct memory_source *memory,
				   void (*tell)(void *context, pid_t pid, uint32_t thread,
						int64_t time),
				   void *context);

/* How many regions @pid has now. */
size_t memory_source_count(const struct memory_source *memory, pid_t pid);

/* The process of each region, up to @room. Gives their number. */
size_t memory_source_pids(const struct memory_source *memory, pid_t *pids, size_t room);

/*
 * Start recording. Until this call, regions are mapped but their gates are shut, so programs write
 * no events.
 */
int memory_source_start(struct memory_source *memory, struct error *error);

/* Add the streams that its programs may yet use. Their ids are transient: see names.h. */
void memory_source_mark_streams(const struct memory_source *memory, struct stream_set *used);

struct memory_status memory_source_status(const struct memory_source *memory);

#endif
