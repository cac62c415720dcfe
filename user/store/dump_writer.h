/* SPDX-License-Identifier: MIT */
/*
 * Writes a dump, as docs/reference/dump-format.md specifies. One thread makes all of these calls; a
 * thread of the writer's own, with every signal blocked, compresses and writes.
 */
#ifndef STORE_DUMP_WRITER_H
#define STORE_DUMP_WRITER_H

#include "base/error.h"
#include "model/event.h"
#include "model/names.h"
#include "model/trace.h"
#include "store/block_sink.h"

struct dump_options {
	size_t backlog; /* the bytes that may wait for a stalled disk; zero for the default */
	/* With a full backlog, wait. Otherwise events are discarded, and stored as an EVENT_GAP. */
	bool wait;
	/* Takes the place of the descriptor. The writer owns it, also after a failure to open. */
	struct block_sink *sink;
	/*
	 * If set, is asked once a second for what profile_reach() gives, so that a reader can skip
	 * the blocks outside a window.
	 */
	int64_t (*reach)(void *context);
	void *context;
	size_t block_events; /* the most in a block; zero for the default */
};

struct dump_writer;

/*
 * @fd stays the caller's, and need not seek. @names outlives the writer, and may grow and change
 * between calls. Of @info, the start, and the texts are stored. @options may be NULL.
 */
int dump_writer_open(struct dump_writer **writer, int fd, const struct names *names,
		     const struct trace_info *info, const struct dump_options *options,
		     struct error *error);

/*
 * An event_sink.write. Kinds from EVENT_RAW up are left out. Once a write to the file has failed,
 * this gives its errno, such as -ENOSPC, and dump_writer_close() gives the message.
 */
int dump_writer_write(void *writer, const struct event *events, size_t count);

/*
 * Call it a few times a second, events or not. It sends off what has waited for a second, with the
 * time, so that a killed recorder loses little. Fails like dump_writer_write().
 */
int dump_writer_tick(struct dump_writer *writer, struct clock_pair now);

void dump_writer_set_backlog(struct dump_writer *writer, size_t backlog);

/* Have the end blocks from now on say that these names of --follow have matched no process. */
void dump_writer_set_unfound(struct dump_writer *writer, const char *names);

/* Store @millicores, as in struct trace_info, in the start and end blocks from now on. */
void dump_writer_set_cores(struct dump_writer *writer, uint32_t millicores);

/* The bytes since the last start block, before compression; zero while the backlog is full. */
uint64_t dump_writer_size(struct dump_writer *writer);

/*
 * Start a part of the dump at @time that can be read without what came before. It writes a start
 * block, and then the @count carried events in @open, which must fit in one block. With @finish, an
 * end block comes first.
 */
int dump_writer_cut(struct dump_writer *writer, struct clock_pair time, const struct event *open,
		    size_t count, bool finish);

/* The wall clock's @error, as in struct trace_info, for the files that begin from now on. */
void dump_writer_note_clock(struct dump_writer *writer, int64_t error);

/* Have a flight recorder write a dump, until the next cut that finishes it. */
int dump_writer_trigger(struct dump_writer *writer, struct clock_pair time, const char *reason);

/* Add to @used the streams of the events that are not encoded yet. Their names are still needed. */
void dump_writer_mark_streams(const struct dump_writer *writer, struct stream_set *used);

/* The begins, ends and drops that a full backlog has cost so far. */
uint64_t dump_writer_lost(const struct dump_writer *writer);

/* Have dump_writer_close() leave the dump unfinished, as a killed recorder does. */
void dump_writer_abandon(struct dump_writer *writer);

/*
 * Write the rest, mark the dump as finished at @end, sync it and free the writer, which may be
 * NULL. After a failure, the blocks that were written stay readable.
 */
int dump_writer_close(struct dump_writer *writer, struct clock_pair end, struct error *error);

#endif
