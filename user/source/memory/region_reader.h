/* SPDX-License-Identifier: MIT */
/*
 * Turns one region's records into events. The recorder may be root and the program hostile: a
 * region that makes no sense is set aside, and costs nothing but its own events.
 */
#ifndef SOURCE_MEMORY_REGION_READER_H
#define SOURCE_MEMORY_REGION_READER_H

#include <sys/stat.h>

#include "model/clock.h"
#include "source/memory/alarm.h"
#include "source/memory/handles.h"

#define REGION_MAX_REFUSALS 16

/* What all regions share. */
struct region_context {
	struct contact contact;
	struct handle_space space;
	struct clock_map clock;
	int64_t now; /* no earlier than any stamp that has been scanned */
	int64_t previous; /* the start of the previous pass */
	/*
	 * During a backlog, chunks that are due after @horizon stay unread. So do those due exactly
	 * then, once @room records have been read. Otherwise @horizon is zero.
	 */
	int64_t horizon, room;
	uint32_t opened; /* counts the readers */
	uint64_t invalid; /* events that were lost to a bad handle or bad times */
	void (*tell_of_thread)(void *context, pid_t pid, uint32_t thread,
			       int64_t time); /* or NULL */
	void *tell_context;
	struct event batch[512];
	size_t batch_count;
};

enum region_state {
	REGION_WAITING,
	REGION_RECORDING,
	REGION_BROKEN, /* its contents make no sense, and the loss is yet to be reported */
	REGION_SET_ASIDE,
};

struct region_reader {
	struct region_reader *next;
	struct region_context *context;
	struct region *region;
	enum region_state state;
	bool adopted; /* the program opened the gate for us itself, so we have all of its events */
	bool stopped; /* we have shut its gate */
	bool gone; /* the program has exited, or replaced itself */
	int fd;
	pid_t pid;
	ino_t inode;
	uint32_t thread_offset;
	uint32_t gate;
	uint32_t kept_read, edges_read, stages_seen;
	uint32_t returned; /* how many chunks were given back in the latest pass */
	uint64_t lost;
	/* Its latest FFmpeg record, from which that of its exit is made. */
	struct event last_ffmpeg;
	uint32_t number; /* tells its program from all others, also across an exec */
	bool calls_runtimes;
	/* The stages of RUNTIME_RECORD_REFUSAL records that are yet to be reported. */
	uint16_t refusals[REGION_MAX_REFUSALS];
	size_t refusal_count;
	struct pool pool;
	struct alarm *alarm;
	struct handles handles;
};

/*
 * Check that @fd is a sealed memfd of ordinary memory. Any other file could shrink under us, fault
 * or make us wait.
 */
int region_file_check(int fd, struct stat *status);

/*
 * What to add to a process's thread ids to make them unique. Ids from another pid namespace could
 * equal those of any other process.
 */
uint32_t region_thread_offset(pid_t pid, uint32_t own_pid);

/*
 * @fd, which stays the caller's, may be anything. Fails with -EBUSY if the region has a recorder,
 * -EAGAIN if it is not ready, -EPROTO if it is of another version and -EBADMSG if it is not a
 * region.
 */
int region_reader_open(struct region_reader **reader, struct region_context *context, int fd,
		       pid_t pid);
void region_reader_close(struct region_reader *reader);

/* Open the gate, unless the program has opened it for us. Gives 0 or -ENOMEM. */
int region_reader_start(struct region_reader *reader);
/* Shut the gate. Children that the program forks still report to us. */
void region_reader_stop(struct region_reader *reader);

/* A pass scans each region, samples the clock, drains each, and flushes. */
int region_reader_scan(struct region_reader *reader);
void region_reader_date_cursors(struct region_reader *reader); /* only for a backlog */
int region_reader_drain(struct region_reader *reader, const struct event_sink *sink);
int region_context_flush(struct region_context *context, const struct event_sink *sink);

/* Close every stream that its program has used, as if the program had. */
int region_reader_close_streams(struct region_reader *reader, const struct event_sink *sink);

/* Report @count events, or zero for an unknown number, as lost between two times. */
int region_context_gap(struct region_context *context, const struct event_sink *sink, int64_t from,
		       int64_t to, uint64_t count);

#endif
