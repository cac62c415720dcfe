/* SPDX-License-Identifier: MIT */
/*
 * Stores a recording on disk: as a single dump, as a directory of slices, as the dumps of a flight
 * recorder, or not at all.
 */
#ifndef RECORD_ARCHIVE_H
#define RECORD_ARCHIVE_H

#include "record/live.h"
#include "source/source.h"
#include "store/dump_writer.h"

struct archive_settings {
	int64_t limit; /* the most bytes in a directory, or zero for a single dump */
	int64_t flight; /* how many ns of events a flight recorder holds, or zero */
	int64_t after; /* how long a flight dump goes on past its trigger */
};

/* Set the first four members and zero the rest. Unless it is then opened, it writes nothing. */
struct archive {
	const struct archive_settings *settings;
	const struct live *live;
	note_handler *note;
	const struct memory_budget *budget;

	struct dump_directory *directory; /* NULL if another archive owns the directory */
	struct block_sink *sink; /* owned here until archive_begin() gives it to @dump */
	struct dump_writer *dump;
	struct sink_status status;
	uint64_t stalled; /* events lost because the writer's backlog was full */
	bool told_of_deletion;
	int told_trouble;
	int64_t told_at;

	int64_t time; /* all events up to this time have been written */
	int64_t cut_at;
	struct event *carried;

	char reason[512]; /* the reason for a trigger whose dump has not begun, or empty */
	int64_t triggered_at;
	bool urgent;
	int64_t finish_at; /* when the flight dump being written ends, or zero */
	int64_t quiet_until;
	uint64_t triggers;
};

/* @fd stays the caller's. */
int archive_open_file(struct archive *archive, int fd, struct error *error);
int archive_open_directory(struct archive *archive, const char *path, struct error *error);

/* Write the dumps of @user into the directory of @owner, which outlives it. */
int archive_open_series(struct archive *archive, const struct archive *owner, const char *user,
			struct error *error);

int archive_begin(struct archive *archive, const struct names *names, const struct trace_info *info,
		  struct error *error);

/*
 * Store events that the live profile has already seen. The archive's time does not advance past
 * @now. A later call reports any failure.
 */
void archive_write(struct archive *archive, const struct event *events, size_t count, int64_t now);

/*
 * Call this on every pass, to say that all events up to @time have been written. If it fails,
 * archive_finish() gives the message.
 */
int archive_advance(struct archive *archive, int64_t time);

/* See dump_writer_set_cores(). */
void archive_set_cores(struct archive *archive, uint32_t millicores);

/* See dump_writer_set_unfound(). */
void archive_set_unfound(struct archive *archive, const char *names);

/*
 * Ask a flight recorder for a dump around @time. Triggers that come soon after a dump are normally
 * delayed, but an @urgent one is not.
 */
void archive_trigger(struct archive *archive, int64_t time, const char *reason, bool urgent);

/* Whether a flight dump is being written, or a trigger is waiting for one. */
static inline bool archive_is_triggered(const struct archive *archive)
{
	return archive->finish_at || *archive->reason;
}

/* Events may be missing from here on, so do not mark the dump as complete. */
void archive_abandon(struct archive *archive);

/* Safe to call twice, or without archive_begin(). */
int archive_finish(struct archive *archive, struct clock_pair end, struct error *error);

#endif
