// SPDX-License-Identifier: MIT
#include "formats/chrome_writer.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/util.h"
#include "formats/json.h"
#include "formats/pen.h"
#include "formats/ties.h"
#include "formats/tracks.h"
#include "formats/trail.h"

struct chrome_writer {
	const struct names *names;
	struct window window;
	struct profile *profile;
	struct trail *trail;
	struct ties *ties; /* NULL until the first link */
	struct tracks tracks;
	uint64_t last_id;
	int status;
	struct pen pen;
};

/* Begin an event, and leave it open. @head is its first members, up to the name's @quoted value. */
static inline void put_event(struct pen *pen, const char *head, const char *quoted,
			     struct spot spot)
{
	pen_make_room(pen);
	pen_text(pen, ",\n{");
	pen_text(pen, head);
	pen_text(pen, quoted);
	pen_text(pen, ",\"pid\":");
	pen_unsigned(pen, spot.pid);
	pen_text(pen, ",\"tid\":");
	pen_unsigned(pen, spot.tid);
	pen_text(pen, ",\"ts\":");
	pen_microseconds(pen, spot.time);
}

#define HEAD(phase, category) "\"ph\":\"" phase "\",\"cat\":\"" category "\",\"name\":"

static inline void put_number(struct pen *pen, const char *member, uint64_t number)
{
	pen_text(pen, member);
	pen_unsigned(pen, number);
}

static inline void put_time(struct pen *pen, const char *member, int64_t ns)
{
	pen_text(pen, member);
	pen_microseconds(pen, ns);
}

/* Begin the arguments, and leave them open. */
static void put_stream(struct chrome_writer *writer, uint32_t stream, uint16_t opening)
{
	pen_text(&writer->pen, ",\"args\":{\"stream\":");
	pen_text(&writer->pen, writer->tracks.streams[stream]);
	if (opening)
		put_number(&writer->pen, ",\"opening\":", opening);
}

/* The key is a string, since viewers hold numbers as doubles. */
static void put_frame(struct chrome_writer *writer, const struct frame_outcome *frame)
{
	struct pen *pen = &writer->pen;

	put_stream(writer, frame->stream, frame->opening);
	pen_text(pen, ",\"key\":\"");
	pen_signed(pen, frame->key);
	put_number(pen, "\",\"thread\":", frame->thread);
	if (frame->work && writer->names->stages[frame->stage].flags & STAGE_OWN_TIME)
		put_time(pen, ",\"work\":", frame->work);
}

/*
 * Begin a slice, and leave it open for its arguments. Gives where it is, with a thread id of zero
 * if there was no lane for it: it is then a pair of async events, which viewers lay out themselves.
 */
static struct spot put_slice(struct chrome_writer *writer, struct track *track, int64_t begin,
			     int64_t end)
{
	int tid = tracks_place(&writer->tracks, track, begin, end);
	struct spot spot = { begin, track->pid, tid };
	struct pen *pen = &writer->pen;

	if (tid >= 0) {
		put_event(pen, HEAD("X", "frame"), track->quoted, spot);
		put_time(pen, ",\"dur\":", end - begin);
		return spot;
	}
	if (tid != -ENOSPC)
		writer->status = tid;
	spot.tid = track->tid;
	put_event(pen, HEAD("b", "frame"), track->quoted, spot);
	put_number(pen, ",\"id\":", ++writer->last_id);
	pen_text(pen, "}");
	put_event(pen, HEAD("e", "frame"), track->quoted, (struct spot){ end, spot.pid, spot.tid });
	put_number(pen, ",\"id\":", writer->last_id);
	return (struct spot){ 0 };
}

/* A stage that encloses another ends after it but began first, and arrows must point forward. */
static void put_arrow(struct chrome_writer *writer, struct spot one, struct spot other)
{
	bool forward = one.time <= other.time;
	struct pen *pen = &writer->pen;

	put_event(pen, HEAD("s", "flow"), "\"frame\"", forward ? one : other);
	put_number(pen, ",\"id\":", ++writer->last_id);
	pen_text(pen, "}");
	put_event(pen, HEAD("f", "flow"), "\"frame\"", forward ? other : one);
	put_number(pen, ",\"bp\":\"e\",\"id\":", writer->last_id);
	pen_text(pen, "}");
}

static void draw_frame(struct chrome_writer *writer, const struct frame_outcome *frame)
{
	struct track *track = &writer->tracks.stages[frame->stage];
	struct spot whence, whither, spot = put_slice(writer, track, frame->begin, frame->end);

	put_frame(writer, frame);
	pen_text(&writer->pen, "}}");
	if (spot.tid && writer->names->stages[frame->stage].module &&
	    trail_follow(writer->trail, frame, spot, &whence))
		put_arrow(writer, whence, spot);
	while (spot.tid && writer->ties && ties_join(writer->ties, frame, spot, &whence, &whither))
		put_arrow(writer, whence, whither);
}

/* Begin an instant on a track's line of drops or of notes, and leave it open. */
static void put_mark(struct chrome_writer *writer, struct track *track, int line,
		     const char *quoted, int64_t time)
{
	*(line == TRACK_DROPS ? &track->has_drops : &track->has_notes) = true;
	put_event(&writer->pen, "\"s\":\"t\"," HEAD("i", "mark"), quoted,
		  (struct spot){ time, track->pid, track->tid + line });
}

/* Nobody saw an ongoing or unknown frame leave, so it is marked where it went in. */
static void mark_frame(struct chrome_writer *writer, const struct frame_outcome *frame,
		       enum frame_fate fate)
{
	static const char *const names[] = { [FRAME_COMPLETED] = "\"untimed\"",
					     [FRAME_DROPPED] = "\"dropped\"",
					     [FRAME_UNKNOWN] = "\"unknown\"",
					     [FRAME_ONGOING] = "\"ongoing\"" };
	bool dropped = fate == FRAME_DROPPED;

	put_mark(writer, &writer->tracks.stages[frame->stage], dropped ? TRACK_DROPS : TRACK_NOTES,
		 names[fate], dropped || !frame->timed ? frame->end : frame->begin);
	put_frame(writer, frame);
	if (frame->timed && fate != FRAME_ONGOING)
		put_time(&writer->pen, ",\"after\":", frame->end - frame->begin);
	pen_text(&writer->pen, "}}");
}

static bool in_window(const struct chrome_writer *writer, int64_t time)
{
	return time > writer->window.from && time <= writer->window.to;
}

static void see_frame(void *context, const struct frame_outcome *frame)
{
	struct chrome_writer *writer = context;

	if (frame->fate == FRAME_ONGOING || frame->end > writer->window.to) {
		if (frame->begin <= writer->window.to)
			mark_frame(writer, frame, FRAME_ONGOING);
	} else if (in_window(writer, frame->end)) {
		if (frame->fate == FRAME_COMPLETED && frame->timed)
			draw_frame(writer, frame);
		else
			mark_frame(writer, frame, frame->fate);
	}
}

/* The events that are no part of a frame. */
static void draw_event(struct chrome_writer *writer, const struct event *event)
{
	struct tracks *tracks = &writer->tracks;
	struct pen *pen = &writer->pen;

	if (event->kind == EVENT_GAP && event->time <= writer->window.to &&
	    event->key > writer->window.from) {
		put_slice(writer, &tracks->tracer, event->time, event->key);
		put_number(pen, ",\"args\":{\"domain\":", event->stream);
		if (event->arg)
			put_number(pen, ",\"events\":", event->arg);
	} else if (event->kind == EVENT_CLOSE && in_window(writer, event->time)) {
		put_mark(writer, &tracks->tracer, TRACK_NOTES, "\"closed\"", event->time);
		put_stream(writer, event->stream, event->opening);
	} else if (event->kind == EVENT_WORK && in_window(writer, event->time)) {
		put_mark(writer, &tracks->stages[event->stage], TRACK_NOTES, "\"work\"",
			 event->time);
		put_stream(writer, event->stream, event->opening);
		put_number(pen, ",\"thread\":", event->thread);
		put_time(pen, ",\"work\":", event->arg);
	} else if (event->kind == EVENT_GAUGE && in_window(writer, event->time)) {
		const struct track *track = &tracks->stages[event->stage];

		put_event(pen, HEAD("C", "gauge"), track->quoted,
			  (struct spot){ event->time, track->pid, track->tid });
		pen_text(pen, ",\"args\":{\"value\":");
		pen_signed(pen, event->arg);
	} else {
		return;
	}
	pen_text(pen, "}}");
}

/* Links are noted ahead of the profile, which may end their frames in this very batch. */
static int note_links(struct chrome_writer *writer, const struct event *events, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (events[i].kind != EVENT_LINK_FROM && events[i].kind != EVENT_LINK_TO)
			continue;
		writer->ties = writer->ties ?: ties_new();
		if (!writer->ties)
			return -ENOMEM;
		ties_note(writer->ties, &events[i]);
	}
	return 0;
}

int chrome_writer_write(void *context, const struct event *events, size_t count)
{
	struct chrome_writer *writer = context;
	int status = tracks_update(&writer->tracks) ?: trail_update(writer->trail);

	status = status ?: note_links(writer, events, count);
	status = status ?: profile_write(writer->profile, events, count);
	for (size_t i = 0; i < count && !status; i++)
		if (events[i].kind > EVENT_SPAN)
			draw_event(writer, &events[i]);
	return status ?: writer->status ?: ferror(writer->pen.out) ? -EIO : 0;
}

static void print_text(FILE *out, const char *member, const char *text)
{
	fprintf(out, ",\"%s\":", member);
	json_string(out, text);
}

/* What a viewer has no use for, but a reader needs to arrive at the same profile. */
static void print_description(const struct chrome_writer *writer, const struct trace_info *info,
			      struct window extent, uint64_t events)
{
	const struct names *names = writer->names;
	FILE *out = writer->pen.out;

	fprintf(out,
		"\"stagetrace\":{\"version\":1,\"start\":\"%" PRId64 "\",\"wall\":\"%" PRId64
		"\",\"from\":\"%" PRId64 "\",\"to\":\"%" PRId64 "\",\"events\":%" PRIu64
		",\"finished\":%s",
		info->start.monotonic, info->start.wall, extent.from, extent.to, events,
		info->unfinished ? "false" : "true");
	print_text(out, "boot_id", info->boot_id);
	print_text(out, "host", info->host);
	print_text(out, "command", info->command);
	fputs(",\"stages\":[", out);
	for (size_t i = 0; i < names->stage_count; i++) {
		fprintf(out, "%s\n{\"tid\":%u,\"flags\":%u,\"domain\":%u", i ? "," : "",
			writer->tracks.stages[i].tid, names->stages[i].flags,
			names->stages[i].domain);
		print_text(out, "pipeline", names->stages[i].pipeline);
		print_text(out, "module", names->stages[i].module);
		print_text(out, "process", names->stages[i].process);
		fputc('}', out);
	}
	fputs("],\n\"edges\":[", out);
	for (size_t i = 0; i < names->edge_count; i++)
		fprintf(out, "%s[%u,%u]", i ? "," : "", names->edges[i].from, names->edges[i].to);
	fputs("]}", out);
}

int chrome_writer_finish(struct chrome_writer *writer, const struct trace_info *info,
			 struct window extent, struct summary *summary)
{
	FILE *out = writer->pen.out;

	if (tracks_update(&writer->tracks) || profile_summarize(writer->profile, summary))
		return -ENOMEM;
	profile_finish(writer->profile);
	pen_flush(&writer->pen);
	tracks_print(&writer->tracks, summary, out);
	fputs("\n],\n\"metadata\":{", out);
	print_description(writer, info, extent, summary->events);
	fputs("}}\n", out);
	return writer->status;
}

struct chrome_writer *chrome_writer_new(FILE *out, const struct names *names, struct window window)
{
	struct chrome_writer *writer = calloc(1, sizeof(*writer));

	if (!writer)
		return NULL;
	writer->names = writer->tracks.names = names;
	writer->window = window;
	writer->pen.out = out;
	writer->profile = profile_new(names, window);
	writer->trail = trail_new(names);
	if (!writer->profile || !writer->trail) {
		chrome_writer_free(writer);
		return NULL;
	}
	profile_observe(writer->profile, (struct frame_observer){ see_frame, writer });
	put_number(
		&writer->pen,
		"{\"traceEvents\":[\n{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":", TRACER_PID);
	pen_text(&writer->pen, ",\"args\":{\"name\":\"stagetrace\"}}");
	return writer;
}

void chrome_writer_free(struct chrome_writer *writer)
{
	if (!writer)
		return;
	profile_free(writer->profile);
	trail_free(writer->trail);
	free(writer->ties);
	tracks_release(&writer->tracks);
	free(writer);
}
