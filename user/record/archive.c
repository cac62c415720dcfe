// SPDX-License-Identifier: MIT
#include "record/archive.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "model/clock.h"

/*
 * A slice is cut when it reaches this fraction of the storage limit before compression, which about
 * halves it. Deleting one slice then loses only a small part of the recording.
 */
#define SLICES_IN_LIMIT 8
#define MIN_SLICE_SIZE (16LL << 10)
#define MAX_SLICE_SIZE (128LL << 20)
#define MAX_SLICE_AGE (3600 * NS_PER_S)
/*
 * With one event in a block for this many bytes of the storage limit, even a block that does not
 * compress takes about an eighth of the limit at most.
 */
#define LIMIT_PER_BLOCK_EVENT 256
#define MAX_BLOCK_EVENTS 32768
/* A nearly full disk keeps changing between full and not, so the notes about it are spaced out. */
#define TROUBLE_NOTE_PERIOD (2 * NS_PER_S)

static size_t block_events(const struct archive_settings *settings)
{
	return (size_t)MIN(settings->limit / LIMIT_PER_BLOCK_EVENT, MAX_BLOCK_EVENTS);
}

int archive_open_file(struct archive *archive, int fd, struct error *error)
{
	archive->sink = file_sink_new(fd, &archive->status);
	return archive->sink ? 0 : error_no_memory(error);
}

int archive_open_directory(struct archive *archive, const char *path, struct error *error)
{
	const struct archive_settings *settings = archive->settings;

	return dump_directory_open(&archive->directory, path, settings->limit, settings->flight, error) ?:
		       archive_open_series(archive, archive, "", error);
}

int archive_open_series(struct archive *archive, const struct archive *owner, const char *user,
			struct error *error)
{
	const struct archive_settings *settings = archive->settings;
	struct dump_series *series = dump_directory_series(owner->directory, user);

	if (series)
		archive->sink =
			slice_sink_new(series, settings->limit,
				       settings->flight ? archive->budget : NULL, &archive->status);
	if (archive->sink && settings->flight)
		archive->sink = flight_sink_new(archive->sink,
						settings->flight +
							live_trigger_delay(archive->live->settings),
						settings->limit, archive->budget);
	archive->carried = malloc(block_events(settings) * sizeof(*archive->carried));
	return archive->sink && archive->carried ? 0 : error_no_memory(error);
}

static size_t archive_backlog(const struct archive *archive)
{
	return memory_budget_share(archive->budget, archive->settings->flight ?
							    BUDGET_FLIGHT_BACKLOG :
							    BUDGET_BACKLOG);
}

/*
 * The earliest time that later results can depend on: see lineage_reach(). Without a live profile,
 * that could be any time.
 */
static int64_t archive_reach(void *context)
{
	const struct archive *archive = context;

	return archive->live->profile ? profile_reach(archive->live->profile) : INT64_MIN;
}

int archive_begin(struct archive *archive, const struct names *names, const struct trace_info *info,
		  struct error *error)
{
	struct dump_options options = { .backlog = archive_backlog(archive),
					.sink = archive->sink,
					.reach = archive_reach,
					.context = archive,
					.block_events = block_events(archive->settings) };

	archive->time = archive->cut_at = info->start.monotonic;
	archive->sink = NULL;
	return options.sink ? dump_writer_open(&archive->dump, -1, names, info, &options, error) :
			      0;
}

static struct clock_pair pair_at(int64_t time)
{
	struct clock_pair now = clock_pair_now();

	return (struct clock_pair){ time, now.wall ? now.wall - (now.monotonic - time) : 0 };
}

static void archive_cut(struct archive *archive, bool finish)
{
	size_t count =
		live_carried(archive->live, archive->carried, block_events(archive->settings));

	archive->cut_at = archive->time;
	dump_writer_note_clock(archive->dump, clock_wall_error());
	dump_writer_cut(archive->dump, pair_at(archive->time), archive->carried, count, finish);
}

/*
 * Start a new slice when this one is large or old enough. A flight recorder can begin a dump only
 * at a cut, so it cuts at least once a second.
 */
static void archive_cut_if_due(struct archive *archive)
{
	const struct archive_settings *settings = archive->settings;
	/*
	 * On a disk with less room than the limit, slices must be smaller, so that there is an old
	 * one to delete when the disk fills.
	 */
	int64_t most = MAX(archive->status.capacity / SLICES_IN_LIMIT, MIN_SLICE_SIZE);
	int64_t size, age = MAX_SLICE_AGE;

	if (!settings->limit || archive->finish_at)
		return;
	if (settings->flight)
		age = MIN(settings->flight / 4, NS_PER_S);
	size = (int64_t)dump_writer_size(archive->dump);
	if (size >= MIN(most, MAX_SLICE_SIZE) || (size && archive->time - archive->cut_at >= age))
		archive_cut(archive, !settings->flight);
}

void archive_trigger(struct archive *archive, int64_t time, const char *reason, bool urgent)
{
	archive->triggers++;
	/* The dump that is being written already includes this time. */
	if (archive->finish_at && !urgent && time <= archive->finish_at)
		return;
	archive->urgent |= urgent;
	if (*archive->reason)
		return;
	snprintf(archive->reason, sizeof(archive->reason), "%s", reason);
	archive->triggered_at = time;
}

static void flight_start_dump(struct archive *archive)
{
	int64_t time = MIN(archive->triggered_at, clock_now());
	char note[sizeof(archive->reason) + 32];

	live_explain(archive->live, time, archive->reason, sizeof(archive->reason));
	snprintf(note, sizeof(note), "writing a dump: %s", archive->reason);
	archive->note(note);
	dump_writer_trigger(archive->dump, pair_at(time), archive->reason);
	archive->finish_at = MAX(time, archive->time) + archive->settings->after;
	archive->urgent = false;
	*archive->reason = '\0';
}

/*
 * After a dump, a trigger from a rule waits until the flight recorder is half full again. The time
 * of the trigger is then still in the next dump. Frequent triggers thus make few files, and no
 * event is written twice.
 */
static void flight_start_if_due(struct archive *archive)
{
	if (*archive->reason && !archive->finish_at &&
	    (archive->urgent || archive->time >= archive->quiet_until))
		flight_start_dump(archive);
}

static void flight_advance(struct archive *archive)
{
	if (archive->finish_at && archive->time >= archive->finish_at) {
		archive_cut(archive, true);
		archive->finish_at = 0;
		archive->quiet_until = archive->time + archive->settings->flight / 2;
	}
	flight_start_if_due(archive);
}

void archive_write(struct archive *archive, const struct event *events, size_t count, int64_t now)
{
	if (!archive->dump || !count)
		return;
	dump_writer_write(archive->dump, events, count);
	archive->time = MAX(archive->time, MIN(events[count - 1].time, now));
	flight_start_if_due(archive);
	archive_cut_if_due(archive);
}

static void archive_tell_deletion(struct archive *archive)
{
	if (!archive->status.deleted_for_disk || archive->told_of_deletion)
		return;
	archive->note("the disk has less room than --storage-limit, so the oldest files go sooner");
	archive->told_of_deletion = true;
}

static void archive_tell_trouble(struct archive *archive)
{
	int trouble = archive->status.trouble;

	if (!trouble == !archive->told_trouble ||
	    archive->time - archive->told_at < TROUBLE_NOTE_PERIOD)
		return;
	if (!trouble)
		archive->note("there is room again");
	else if (archive->settings->flight)
		archive->note(
			"the disk is full, and the dump waits in memory; or it has filled --storage-limit, and its rest is lost");
	else
		archive->note("the disk is full; events are counted as lost until there is room");
	archive->told_trouble = trouble;
	archive->told_at = archive->time;
}

int archive_advance(struct archive *archive, int64_t time)
{
	if (!archive->dump)
		return 0;
	archive->time = MAX(archive->time, time);
	dump_writer_set_backlog(archive->dump, archive_backlog(archive));
	flight_advance(archive);
	archive_cut_if_due(archive);
	archive_tell_deletion(archive);
	archive_tell_trouble(archive);
	archive->stalled = dump_writer_lost(archive->dump);
	return dump_writer_tick(archive->dump, pair_at(archive->time));
}

void archive_set_unfound(struct archive *archive, const char *names)
{
	if (archive->dump)
		dump_writer_set_unfound(archive->dump, names);
}

void archive_set_cores(struct archive *archive, uint32_t millicores)
{
	if (archive->dump)
		dump_writer_set_cores(archive->dump, millicores);
}

void archive_abandon(struct archive *archive)
{
	if (archive->dump)
		dump_writer_abandon(archive->dump);
}

int archive_finish(struct archive *archive, struct clock_pair end, struct error *error)
{
	int result;

	if (archive->dump && *archive->reason && !archive->finish_at)
		flight_start_dump(archive);
	if (archive->dump)
		archive->stalled = dump_writer_lost(archive->dump);
	if (archive->sink)
		archive->sink->close(archive->sink);
	result = dump_writer_close(archive->dump, end, error);
	archive_tell_deletion(archive);
	dump_directory_close(archive->directory);
	free(archive->carried);
	archive->directory = NULL;
	archive->carried = NULL;
	archive->sink = NULL;
	archive->dump = NULL;
	return result;
}
