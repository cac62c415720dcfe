/* SPDX-License-Identifier: MIT */
/* What a recording leaves on disk: nothing, a dump, slices, or a flight recorder's dumps. */
#ifndef RECORD_ARCHIVE_H
#define RECORD_ARCHIVE_H

#include "record/live.h"
#include "source/source.h"
#include "store/dump_writer.h"

struct archive_settings {
	int64_t limit; /* of a directory, or zero for a single dump */
	int64_t flight; /* how much a flight recorder holds, or zero */
	int64_t after; /* how long its dumps go on past the trigger */
};

/* All zeroes but the first four writes nothing. */
struct archive {
	const struct archive_settings *settings;
	const struct live *live;
	note_handler *note;
	const struct memory_budget *budget;

	struct dump_directory *directory; /* unless it is another archive's */
	struct block_sink *sink; /* until the writer has it */
	struct dump_writer *dump;
	struct sink_status status;
	uint64_t stalled; /* the events that a full backlog has cost */
	bool told_of_deletion;
	int told_trouble;
	int64_t told_at;

	int64_t time; /* up to which it has the events */
	int64_t cut_at;
	struct event *carried;

	char reason[512]; /* of a trigger that has yet to be acted on, or empty */
	int64_t triggered_at;
	bool urgent;
	int64_t finish_at; /* of the dump that is being written, or zero */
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

/* The live profile has had them already. None is later than @now. A failure shows later. */
void archive_write(struct archive *archive, const struct event *events, size_t count, int64_t now);

/* On every pass: it has all events up to @time. archive_finish() explains a failure. */
int archive_advance(struct archive *archive, int64_t time);

/* See dump_writer_set_cores(). */
void archive_set_cores(struct archive *archive, uint32_t millicores);

/* See dump_writer_set_unfound(). */
void archive_set_unfound(struct archive *archive, const char *names);

/* Ask a flight recorder for a dump around @time. An @urgent one does not wait out a storm. */
void archive_trigger(struct archive *archive, int64_t time, const char *reason, bool urgent);

/* Whether a flight recorder's dump is being written, or is yet to be. */
static inline bool archive_is_triggered(const struct archive *archive)
{
	return archive->finish_at || *archive->reason;
}

/* Events may be missing from here on, so the dump is to have no end. */
void archive_abandon(struct archive *archive);

/* It may be called again, or without a beginning. */
int archive_finish(struct archive *archive, struct clock_pair end, struct error *error);

#endif
