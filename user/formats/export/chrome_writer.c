// SPDX-License-Identifier: MIT
#include "formats/export/chrome_writer.h"

#include <errno.h>
#include <stdlib.h>

#include "base/util.h"
#include "formats/export/renderer.h"
#include "formats/export/description.h"
#include "profile/peek.h"
#include "profile/summarize.h"

#define BATCH_SIZE 1024
#define MAX_EXPECTED 16384
/*
 * A frame that is still under way at the window's end is exported as a begin alone. Flipping this
 * bit of its opening keeps a reader from pairing that begin with another frame's end.
 */
#define OPENING_APART 0x8000

struct chrome_writer {
	const struct names *names;
	struct window window;
	struct chrome_options options;
	struct profile *profile;
	bool entered; /* an event has come that is not before the window */
	size_t described; /* how many stages have had their metadata written */
	struct table saved_begins; /* struct begin_details, for the open frames that need one */
	/*
	 * The current batch, and for each of its events how many directly before it have the same
	 * time.
	 */
	const struct event *batch;
	uint32_t ranks[BATCH_SIZE], last_rank;
	int64_t last_time;
	struct renderer renderer;
};

static uint64_t begin_key(uint32_t stage, uint32_t stream, int64_t key, int64_t time)
{
	return ((((uint64_t)stage << 32 | stream) * 0xff51afd7ed558ccdULL) ^ key) *
		       0xc4ceb9fe1a85ec53ULL +
	       time;
}

static bool is_whole(const struct chrome_writer *writer)
{
	return writer->window.from == INT64_MIN && writer->window.to == INT64_MAX;
}

static bool in_window(const struct chrome_writer *writer, int64_t time)
{
	return time > writer->window.from && time <= writer->window.to;
}

/*
 * Draw a frame in an export of only a window of time. The events from which the profile inferred
 * the frame's fate may lie outside the window, so a reader could not infer it again. The fate is
 * therefore written explicitly, as a report on that window would count it.
 */
static void draw_in_window(struct chrome_writer *writer, struct visit frame,
			   struct frame_details details)
{
	int64_t begin = frame.opened.seen ? frame.opened.time : frame.begin;
	bool stopped =
		frame.fate == FRAME_ONGOING && !frame.left_open && in_window(writer, frame.end);

	if (frame.left_open || frame.end > writer->window.to) {
		if (begin > writer->window.to || frame.fate == FRAME_WITHDRAWN)
			return;
		frame.fate = frame.left_open ? frame.fate : FRAME_ONGOING;
		frame.end = MIN(frame.end, writer->window.to);
	} else if (!in_window(writer, frame.end)) {
		return;
	}
	details.inferred = frame.fate == FRAME_ONGOING;
	details.begin.flags |= frame.opened.seen || details.inferred ? EVENT_SETTLED : 0;
	if (details.inferred && (!frame.opened.seen || stopped))
		frame.opening ^= OPENING_APART;
	if (frame.fate == FRAME_COMPLETED && frame.opened.seen)
		details.flags = (frame.timed ? 0 : EVENT_UNTIMED) | (frame.late ? EVENT_LATE : 0);
	renderer_frame(&writer->renderer, &frame, &details);
	/*
	 * Without a stop event, a reader could pair this frame with the end of a later one that has
	 * the same key.
	 */
	if (stopped)
		renderer_event(&writer->renderer,
			       &(struct event){ .time = frame.end,
						.key = frame.key,
						.stage = frame.stage,
						.stream = frame.stream,
						.opening = frame.opening,
						.kind = EVENT_STOP },
			       details.begin.tie);
}

static void see_frame(void *context, const struct visit *frame)
{
	struct chrome_writer *writer = context;
	struct frame_details details = { .inferred = !frame->event };
	struct begin_details *saved = NULL;

	if (writer->names->stages[frame->stage].flags & STAGE_NESTED) {
		writer->options.nested.see(writer->options.nested.context, frame);
		return;
	}
	if (writer->saved_begins.count && frame->opened.seen)
		saved = table_remove(
			&writer->saved_begins,
			begin_key(frame->stage, frame->stream, frame->key, frame->opened.time));
	if (saved)
		details.begin = *saved;
	free(saved);
	if (frame->event)
		details.rank = writer->ranks[frame->event - writer->batch];
	if (is_whole(writer))
		renderer_frame(&writer->renderer, frame, &details);
	else
		draw_in_window(writer, *frame, details);
}

/*
 * Draw an event that is not a frame's begin or end. Another producer's counters are skipped here,
 * since chrome_copy.c copies them.
 */
static void draw_event(struct chrome_writer *writer, const struct event *event)
{
	if (event->kind == EVENT_WITHDRAW || event->kind == EVENT_ABANDON ||
	    event->kind == EVENT_SAMPLE || event->kind == EVENT_FORGET ||
	    (event->kind == EVENT_STOP && !is_whole(writer)) ||
	    (event->kind == EVENT_GAUGE &&
	     writer->names->stages[event->stage].flags & STAGE_NESTED))
		return;
	if (event->kind == EVENT_GAP ?
		    event->time <= writer->window.to && event->until > writer->window.from :
		    in_window(writer, event->time))
		renderer_event(&writer->renderer, event, writer->ranks[event - writer->batch]);
}

static int save_begin(struct chrome_writer *writer, const struct event *begin, uint32_t rank)
{
	uint64_t key = begin_key(begin->stage, begin->stream, begin->key, begin->time);
	struct begin_details *saved;

	if (writer->names->stages[begin->stage].flags & STAGE_NESTED ||
	    table_get(&writer->saved_begins, key))
		return 0;
	saved = malloc(sizeof(*saved));
	if (!saved || table_put(&writer->saved_begins, key, saved)) {
		free(saved);
		return -ENOMEM;
	}
	*saved = (struct begin_details){ begin->arg, rank, begin->flags };
	return 0;
}

/*
 * Number the events that have the same time. Their order can decide a frame's fate, and a reader
 * could not recover it from the timestamps.
 */
static int note_ranks(struct chrome_writer *writer, const struct event *events, size_t count)
{
	int status = 0;

	writer->batch = events;
	for (size_t i = 0; i < count && !status; i++) {
		const struct event *event = &events[i];
		uint32_t rank = event->time == writer->last_time ? writer->last_rank + 1 : 0;

		writer->ranks[i] = writer->last_rank = rank;
		writer->last_time = event->time;
		if (unlikely(rank | event->flags) && event->kind == EVENT_BEGIN)
			status = save_begin(writer, event, rank);
	}
	return status;
}

/* Stages are described before their first use, so that an export that is cut can still be read. */
static int follow_names(struct chrome_writer *writer)
{
	int status = tracks_update(&writer->renderer.tracks);

	if (status || writer->described == writer->names->stage_count)
		return status;
	number_writer_flush(&writer->renderer.numbers);
	while (writer->described < writer->names->stage_count)
		description_stage(writer->renderer.numbers.out, &writer->renderer.tracks,
				  writer->described++);
	return 0;
}

/*
 * Repeat, at the window's start, the EVENT_OPEN of each stream that was opened earlier. A report on
 * the export then has a row for that stream, even if it sends no frame.
 */
static int draw_expected(struct chrome_writer *writer)
{
	struct event *opens = malloc(MAX_EXPECTED * sizeof(*opens));
	size_t count = opens ? peek_expected(writer->profile, opens, MAX_EXPECTED) : 0;

	for (size_t i = 0; i < count; i++) {
		opens[i].time = writer->window.from + 1;
		renderer_event(&writer->renderer, &opens[i], 0);
	}
	free(opens);
	writer->entered = true;
	return opens ? 0 : -ENOMEM;
}

static int write_batch(struct chrome_writer *writer, const struct event *events, size_t count)
{
	int status = note_ranks(writer, events, count);

	status = status ?: profile_write(writer->profile, events, count);
	for (size_t i = 0; i < count && !status; i++)
		if (events[i].kind > EVENT_SPAN)
			draw_event(writer, &events[i]);
	return status;
}

int chrome_writer_write(void *context, const struct event *events, size_t count)
{
	struct chrome_writer *writer = context;
	int status = follow_names(writer);

	for (size_t done = 0, length; done < count && !status; done += length) {
		length = MIN(count - done, BATCH_SIZE);
		for (size_t i = 0; !writer->entered && i < length; i++)
			if (events[done + i].time > writer->window.from)
				length = i;
		status =
			length ? write_batch(writer, events + done, length) : draw_expected(writer);
	}
	return status ?: writer->renderer.status ?: ferror(writer->renderer.numbers.out) ? -EIO : 0;
}

int chrome_writer_finish(struct chrome_writer *writer, const struct trace_info *info,
			 struct window extent, struct summary *summary)
{
	FILE *out = writer->renderer.numbers.out;

	if (follow_names(writer) || (!writer->entered && draw_expected(writer)) ||
	    profile_settle(writer->profile) || profile_summarize(writer->profile, summary))
		return -ENOMEM;
	profile_finish(writer->profile);
	number_writer_flush(&writer->renderer.numbers);
	if (writer->options.own) {
		tracks_print(&writer->renderer.tracks, summary, out);
		description_finish(out, &writer->renderer.tracks, info, extent);
	}
	return writer->renderer.status;
}

struct chrome_writer *chrome_writer_new(FILE *out, const struct names *names, struct window window,
					struct chrome_options options)
{
	struct chrome_writer *writer = calloc(1, sizeof(*writer));

	if (!writer)
		return NULL;
	writer->names = writer->renderer.tracks.names = names;
	writer->window = window;
	writer->options = options;
	writer->last_time = INT64_MIN;
	writer->renderer.numbers.out = out;
	writer->profile = profile_new(names, window);
	if (writer->profile)
		writer->renderer.arrows = arrows_new(profile_lineage(writer->profile),
						     renderer_arrow, &writer->renderer);
	if (!writer->renderer.arrows) {
		chrome_writer_free(writer);
		return NULL;
	}
	profile_observe(writer->profile, (struct visit_observer){ see_frame, writer, true });
	profile_observe_hops(writer->profile,
			     (struct hop_observer){ arrows_see, writer->renderer.arrows });
	if (options.own)
		renderer_begin(&writer->renderer);
	return writer;
}

void chrome_writer_free(struct chrome_writer *writer)
{
	if (!writer)
		return;
	table_free_all(&writer->saved_begins);
	profile_free(writer->profile);
	free(writer->renderer.arrows);
	tracks_release(&writer->renderer.tracks);
	free(writer);
}
