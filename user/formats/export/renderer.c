// SPDX-License-Identifier: MIT
#include "formats/export/renderer.h"

#include <errno.h>

#include "base/util.h"
#include "model/cause.h"
#include "model/wait.h"
#include "store/columns.h"

#define CYCLE_FLAGS (EVENT_CYCLES | EVENT_USER_CYCLES)

static void track_ids_fill(struct track_ids *ids, struct position position)
{
	ids->tid = position.tid;
	ids->length = snprintf(ids->text, sizeof(ids->text),
			       ",\"pid\":%u,\"tid\":%u,\"ts\":", position.pid, position.tid);
}

/* Begin an event, and leave it open. @head is its first members, up to the name's @quoted value. */
static __always_inline void put_event(struct renderer *renderer, const char *head,
				      const char *quoted, struct position position)
{
	struct track_ids *ids =
		&renderer->id_cache[hash_u64(position.tid) % RENDERER_CACHED_TRACKS];
	struct number_writer *numbers = &renderer->numbers;

	if (unlikely(ids->tid != position.tid))
		track_ids_fill(ids, position);
	number_writer_make_room(numbers);
	number_writer_text(numbers, ",\n{");
	number_writer_text(numbers, head);
	number_writer_text(numbers, quoted);
	memcpy(numbers->buffer + numbers->used, ids->text, sizeof(ids->text));
	numbers->used += ids->length;
	number_writer_microseconds(numbers, position.time);
}

#define HEAD(phase, category) \
	"\"ph\":\"" phase "\",\"cat\":\"" CHROME_OWN_CATEGORY category "\",\"name\":"

static __always_inline void put_number(struct number_writer *numbers, const char *member,
				       uint64_t number)
{
	number_writer_text(numbers, member);
	number_writer_unsigned(numbers, number);
}

static __always_inline void put_time(struct number_writer *numbers, const char *member, int64_t ns)
{
	number_writer_text(numbers, member);
	number_writer_microseconds(numbers, ns);
}

/* Begin the arguments, and leave them open. */
static void put_stream(struct renderer *renderer, uint32_t stream, uint16_t opening)
{
	number_writer_text(&renderer->numbers, ",\"args\":{\"stream\":");
	number_writer_text(&renderer->numbers, renderer->tracks.streams[stream]);
	if (opening)
		put_number(&renderer->numbers, ",\"opening\":", opening);
}

/*
 * Write a 64-bit number as a string, since viewers would round it to a double. @member ends with
 * the opening quote.
 */
static __always_inline void put_wide(struct number_writer *numbers, const char *member,
				     int64_t number)
{
	number_writer_text(numbers, member);
	number_writer_signed(numbers, number);
	number_writer_text(numbers, "\"");
}

/* Write the arguments that only our importer needs. Those that are zero are omitted. */
static void put_details(struct renderer *renderer, const struct event *event, bool with_arg,
			uint8_t flags, uint32_t rank)
{
	struct number_writer *numbers = &renderer->numbers;

	if ((event->kind == EVENT_DROP || event->kind == EVENT_PACKET_LOSS) && event_cause(event)) {
		number_writer_text(numbers, ",\"cause\":\"");
		number_writer_text(numbers, cause_words[event_cause(event)].name);
		number_writer_text(numbers, "\"");
	}
	if (with_arg && event->arg)
		put_wide(numbers, ",\"arg\":\"", event->arg);
	if (flags)
		put_number(numbers, ",\"flags\":", flags);
	if (rank)
		put_number(numbers, ",\"tie\":", rank);
}

/*
 * Write the cycles that a frame took. As in the profile, they count only if the begin and the end
 * were read on the same thread.
 */
static void put_cycles(struct number_writer *numbers, const struct visit *frame,
		       const struct begin_details *begin)
{
	const struct event *end = frame->event;

	if (end->kind == EVENT_END && frame->fate == FRAME_COMPLETED && frame->timed &&
	    begin->flags & CYCLE_FLAGS && frame->opened.thread == end->thread && begin->arg >= 0 &&
	    end->cycles >= begin->arg)
		put_number(numbers,
			   end->flags & EVENT_USER_CYCLES ? ",\"user_cycles\":" : ",\"cycles\":",
			   end->cycles - begin->arg);
}

static void put_frame(struct renderer *renderer, const struct visit *frame,
		      const struct frame_details *details)
{
	const struct event *event = frame->event;
	const struct begin_details *begin = &details->begin;
	bool works =
		frame->work && renderer->tracks.names->stages[frame->stage].flags & STAGE_OWN_TIME;
	struct number_writer *numbers = &renderer->numbers;

	put_stream(renderer, frame->stream, frame->opening);
	put_wide(numbers, ",\"key\":\"", frame->key);
	put_number(numbers, ",\"thread\":", frame->thread);
	if (works)
		put_time(numbers, ",\"work\":", frame->work);
	if (frame->opened.seen && frame->opened.thread != frame->thread)
		put_number(numbers, ",\"begin_thread\":", frame->opened.thread);
	if (begin->arg)
		put_wide(numbers, ",\"begin_arg\":\"", begin->arg);
	if (begin->flags)
		put_number(numbers, ",\"begin_flags\":", begin->flags);
	if (begin->tie)
		put_number(numbers, ",\"begin_tie\":", begin->tie);
	if (event && event->flags & CYCLE_FLAGS)
		put_cycles(numbers, frame, begin);
	if (event && event->kind == EVENT_SPAN)
		number_writer_text(numbers, ",\"span\":1");
	if (event)
		put_details(renderer, event, !works && event->kind != EVENT_SPAN,
			    event->flags | details->flags, details->rank);
}

/*
 * Begin a slice, and leave it open for its arguments. Returns its position. If no lane is free, it
 * is written as a pair of async events, which viewers lay out themselves, and the position has a
 * thread id of zero.
 */
static struct position put_slice(struct renderer *renderer, struct track *track, int64_t begin,
				 int64_t end)
{
	int tid = tracks_place(&renderer->tracks, track, begin, end);
	struct position position = { begin, track->pid, tid };
	struct number_writer *numbers = &renderer->numbers;

	if (tid >= 0) {
		put_event(renderer, HEAD("X", "frame"), track->quoted, position);
		put_time(numbers, ",\"dur\":", end - begin);
		return position;
	}
	if (tid != -ENOSPC)
		renderer->status = tid;
	position.tid = track->tid;
	put_event(renderer, HEAD("b", "frame"), track->quoted, position);
	put_number(numbers, ",\"id\":", ++renderer->last_id);
	number_writer_text(numbers, "}");
	put_event(renderer, HEAD("e", "frame"), track->quoted,
		  (struct position){ end, position.pid, position.tid });
	put_number(numbers, ",\"id\":", renderer->last_id);
	return (struct position){ 0 };
}

/*
 * Arrows must point forward in time, so the ends are swapped if needed. That happens when a stage
 * encloses another: it ends after the inner one, but began first.
 */
void renderer_arrow(void *context, struct position one, struct position other)
{
	struct renderer *renderer = context;
	bool forward = one.time <= other.time;
	struct number_writer *numbers = &renderer->numbers;

	put_event(renderer, HEAD("s", "flow"), "\"frame\"", forward ? one : other);
	put_number(numbers, ",\"id\":", ++renderer->last_id);
	number_writer_text(numbers, "}");
	put_event(renderer, HEAD("f", "flow"), "\"frame\"", forward ? other : one);
	put_number(numbers, ",\"bp\":\"e\",\"id\":", renderer->last_id);
	number_writer_text(numbers, "}");
}

static void draw_frame(struct renderer *renderer, const struct visit *frame,
		       const struct frame_details *details)
{
	struct track *track = &renderer->tracks.stages[frame->stage];
	struct position position = put_slice(renderer, track, frame->begin, frame->end);

	put_frame(renderer, frame, details);
	if (!position.tid)
		put_time(&renderer->numbers, ",\"after\":", frame->end - frame->begin);
	number_writer_text(&renderer->numbers, "}}");
	if (position.tid)
		arrows_note(renderer->arrows, frame->hop, position);
}

/* Begin an instant on a track's line of drops or of notes, and leave it open. */
static void put_mark(struct renderer *renderer, struct track *track, int line, const char *quoted,
		     int64_t time)
{
	*(line == TRACK_DROPS ? &track->has_drops : &track->has_notes) = true;
	put_event(renderer, "\"s\":\"t\"," HEAD("i", "mark"), quoted,
		  (struct position){ time, track->pid, track->tid + line });
}

/* Nobody saw an ongoing or unknown frame leave, so it is marked where it went in. */
static void mark_frame(struct renderer *renderer, const struct visit *frame,
		       const struct frame_details *details)
{
	static const char *const names[] = { [FRAME_COMPLETED] = "\"untimed\"",
					     [FRAME_DROPPED] = "\"dropped\"",
					     [FRAME_UNKNOWN] = "\"unknown\"",
					     [FRAME_ONGOING] = "\"ongoing\"",
					     [FRAME_WITHDRAWN] = "\"withdrawn\"" };
	enum frame_fate fate = frame->fate;
	bool at_begin = fate == FRAME_UNKNOWN || fate == FRAME_ONGOING;
	int64_t begin = frame->opened.seen ? MIN(frame->opened.time, frame->end) : frame->begin;

	put_mark(renderer, &renderer->tracks.stages[frame->stage],
		 fate == FRAME_DROPPED ? TRACK_DROPS : TRACK_NOTES, names[fate],
		 at_begin ? begin : frame->end);
	put_frame(renderer, frame, details);
	if (frame->opened.seen && fate != FRAME_ONGOING)
		put_time(&renderer->numbers, ",\"after\":", frame->end - begin);
	if (details->inferred)
		number_writer_text(&renderer->numbers, ",\"inferred\":1");
	number_writer_text(&renderer->numbers, "}}");
}

void renderer_frame(struct renderer *renderer, const struct visit *frame,
		    const struct frame_details *details)
{
	if (frame->fate == FRAME_COMPLETED && frame->timed)
		draw_frame(renderer, frame, details);
	else
		mark_frame(renderer, frame, details);
}

static void draw_gap(struct renderer *renderer, const struct event *gap, uint32_t rank)
{
	struct position position =
		put_slice(renderer, &renderer->tracks.tracer, gap->time, gap->until);
	struct number_writer *numbers = &renderer->numbers;

	put_number(numbers, ",\"args\":{\"domain\":", gap->domain);
	if (gap->opening)
		put_number(numbers, ",\"opening\":", gap->opening);
	if (gap->lost)
		put_number(numbers, ",\"events\":", gap->lost);
	if (!position.tid)
		put_time(numbers, ",\"after\":", gap->until - gap->time);
	put_details(renderer, gap, false, gap->origin, rank);
}

/* Only the value is written, since a viewer draws each of a counter's arguments as a series. */
static void draw_gauge(struct renderer *renderer, const struct event *event)
{
	const struct track *track = &renderer->tracks.stages[event->stage];

	put_event(renderer, HEAD("C", "gauge"), track->quoted,
		  (struct position){ event->time, track->pid, track->tid });
	number_writer_text(&renderer->numbers, ",\"args\":{\"value\":");
	number_writer_signed(&renderer->numbers, event->value);
}

static const char *mark_name(uint8_t kind)
{
	switch (kind) {
	case EVENT_CLOSE:
		return "\"closed\"";
	case EVENT_WORK:
		return "\"work\"";
	case EVENT_LINK_FROM:
		return "\"submits\"";
	case EVENT_LINK_TO:
		return "\"submitted\"";
	case EVENT_OPEN:
		return "\"expected\"";
	case EVENT_USAGE:
		return "\"used the CPU\"";
	case EVENT_PACKET_LOSS:
		return "\"packets lost\"";
	case EVENT_FACT:
		return "\"fact\"";
	case EVENT_SEND:
		return "\"sends\"";
	case EVENT_RECEIVE:
		return "\"receives\"";
	case EVENT_PARENT:
		return "\"parent\"";
	case EVENT_CHILD:
		return "\"child\"";
	default:
		return "\"event\"";
	}
}

/* The times written here are only for display. Our importer reads them from "key" and "arg". */
static void put_thread_event(struct number_writer *numbers, const struct event *event)
{
	put_number(numbers, ",\"opening\":", event->opening);
	if (event->kind == EVENT_WAIT) {
		put_time(numbers, ",\"waited\":", event->length);
		if (event->waker)
			put_number(numbers, ",\"waker\":", event->waker);
		return;
	}
	put_time(numbers, ",\"cpu\":", event->cpu);
	put_time(numbers, ",\"cpu_wait\":", event->cpu_wait);
	if (event->throttled_ms)
		put_number(numbers, ",\"throttled_ms\":", event->throttled_ms);
}

static void draw_mark(struct renderer *renderer, const struct event *event, uint32_t rank)
{
	struct tracks *tracks = &renderer->tracks;
	struct number_writer *numbers = &renderer->numbers;
	char name[64];

	if (event->kind == EVENT_WAIT)
		snprintf(name, sizeof(name), "\"waited for %s\"", wait_words[event->reason]);
	put_mark(renderer, event_has_stage(event) ? &tracks->stages[event->stage] : &tracks->tracer,
		 TRACK_NOTES, event->kind == EVENT_WAIT ? name : mark_name(event->kind),
		 event->time);
	if (event_has_stream(event))
		put_stream(renderer, event->stream, event->opening);
	put_number(numbers,
		   event_has_stream(event) ? ",\"kind\":" : ",\"args\":{\"kind\":", event->kind);
	if (event->key)
		put_wide(numbers, ",\"key\":\"", event->key);
	if (event->kind == EVENT_PACKET_LOSS)
		put_number(numbers, ",\"packets\":", event->packets);
	if (event->thread)
		put_number(numbers, ",\"thread\":", event->thread);
	if (event_is_about_thread(event))
		put_thread_event(numbers, event);
	if (event->kind == EVENT_WORK)
		put_time(numbers, ",\"work\":", event->work);
	put_details(renderer, event, event->kind != EVENT_WORK, event->flags, rank);
}

void renderer_event(struct renderer *renderer, const struct event *event, uint32_t rank)
{
	if (event->kind == EVENT_GAP)
		draw_gap(renderer, event, rank);
	else if (event->kind == EVENT_GAUGE)
		draw_gauge(renderer, event);
	else
		draw_mark(renderer, event, rank);
	number_writer_text(&renderer->numbers, "}}");
}

void renderer_begin(struct renderer *renderer)
{
	put_number(&renderer->numbers,
		   "\n{" HEAD("M", "track") "\"process_name\",\"pid\":", TRACER_PID);
	number_writer_text(&renderer->numbers, ",\"args\":{\"name\":\"stagetrace\"}}");
}
