// SPDX-License-Identifier: MIT
/*
 * A call is known by its stack pointer, which is the same at its entry and at its return. That
 * holds through recursion and across coroutines, and a call that was unwound simply never returns.
 */
#include "interpret/probe/calls.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "model/redact.h"

#define MAX_OPEN 65536
#define MIX 0x9e3779b97f4a7c15ULL
#define DEFAULT_STREAM "all"
#define UNREAD_STREAM "(unreadable)"

struct call {
	struct list_link link;
	struct event begin;
	uint64_t place, frame; /* its keys in the tables */
	uint64_t stack, caller, site;
	uint32_t process, lost;
	bool blind;
};

void calls_init(struct calls *calls, const struct probe_spec *spec, struct event_queue *event_queue)
{
	uint32_t flags = spec->reused ? STAGE_REUSED_KEYS : 0;

	/* Calls nest and overtake each other, but none is ever dropped. */
	if (spec->point_count == 1)
		flags = STAGE_TRACKED;
	*calls = (struct calls){ .spec = spec,
				 .event_queue = event_queue,
				 .order = { .event_queue = event_queue, .serial = spec->serial } };
	calls->stage =
		event_queue_stage(event_queue, spec->pipeline, spec->module, "PROCESS", flags);
	/*
	 * Each stage generates keys in a range of its own, so that they match no frame of another
	 * stage.
	 */
	calls->next_key = (int64_t)((calls->stage + 1) % NAMES_MAX_STAGES) << 40;
}

static uint64_t call_key(const struct event *begin)
{
	return begin->stream * MIX + (uint64_t)begin->key;
}

static void call_free(struct calls *calls, struct call *call)
{
	list_remove(&calls->open, &call->link);
	table_remove(&calls->by_place, call->place);
	if (table_get(&calls->by_frame, call->frame) == call)
		table_remove(&calls->by_frame, call->frame);
	if (table_get(&calls->by_key, call_key(&call->begin)) == call)
		table_remove(&calls->by_key, call_key(&call->begin));
	free(call);
}

void calls_release(struct calls *calls)
{
	order_release(&calls->order);
	untyped_keys_release(&calls->untyped_keys);
	table_free_all(&calls->by_place);
	table_release(&calls->by_frame);
	table_release(&calls->by_key);
}

static int64_t value_number(const struct probe_value *value, const struct probe_hit *hit,
			    int64_t argument)
{
	if (value->source == VALUE_THREAD)
		return hit->thread;
	return value->source == VALUE_PROCESS ? hit->process : argument;
}

static uint32_t calls_text_stream(struct calls *calls, const struct probe_hit *hit)
{
	char name[sizeof(hit->stream_text)];

	snprintf(name, sizeof(name), "%.*s", (int)sizeof(name) - 1, hit->stream_text);
	redact_if_cut(name, sizeof(name));
	return event_queue_source_stream(calls->event_queue, name, NULL);
}

static uint32_t calls_stream(struct calls *calls, const struct probe_value *value,
			     const struct probe_hit *hit)
{
	int64_t number = value_number(value, hit, hit->stream);

	if (hit->flags & PROBE_STREAM_UNREAD)
		return event_queue_stream(calls->event_queue, UNREAD_STREAM);
	if (value->form != VALUE_NUMBER)
		return calls_text_stream(calls, hit);
	/* An int has rubbish in its upper half, and the lower half tells pointers apart as well. */
	if (hit->flags & PROBE_STREAM_UNTYPED)
		number = (int32_t)number;
	if (calls->has_stream && number == calls->stream_number)
		return calls->stream;
	calls->has_stream = true;
	calls->stream_number = number;
	calls->stream = value->source ? event_queue_stream(calls->event_queue, "%" PRId64, number) :
					event_queue_stream(calls->event_queue, DEFAULT_STREAM);
	return calls->stream;
}

static struct event calls_event(struct calls *calls, const struct probe_hit *hit, uint8_t kind)
{
	const struct probe_point *point = &calls->spec->points[hit->role == PROBE_END];
	struct event event = { .time = hit->time,
			       .key = value_number(&point->frame, hit, hit->frame),
			       .stage = calls->stage,
			       .stream = calls_stream(calls, &point->stream, hit),
			       .thread = hit->thread,
			       .kind = kind };

	if (!point->frame.source || hit->flags & PROBE_FRAME_UNREAD)
		event.key = calls->next_key++;
	else if (point->frame.form != VALUE_NUMBER)
		event.key = (int64_t)hash_text(0, hit->frame_text);
	calls->unread += !!(hit->flags & (PROBE_FRAME_UNREAD | PROBE_STREAM_UNREAD));
	return event;
}

static void call_close(struct calls *calls, struct call *call, uint8_t kind, uint8_t flags,
		       int64_t time, uint32_t thread)
{
	struct event event = call->begin;

	event.kind = kind;
	event.flags = flags;
	event.time = time;
	event.thread = thread;
	event_queue_add(calls->event_queue, event);
	call_free(calls, call);
}

/* The call is over, though its return was not seen. */
static void call_give_up(struct calls *calls, struct call *call, int64_t time)
{
	call_close(calls, call, call->blind ? EVENT_END : EVENT_ABANDON,
		   call->blind ? EVENT_UNTIMED : 0, time, call->begin.thread);
}

static struct call *call_open(struct calls *calls, const struct probe_hit *hit, uint64_t place,
			      const struct event *begin)
{
	struct call *call = list_first(&calls->open, struct call, link);

	if (calls->by_place.count == MAX_OPEN)
		call_close(calls, call, EVENT_ABANDON, 0, hit->time, call->begin.thread);
	call = event_queue_allocate(calls->event_queue, &calls->by_place, place, sizeof(*call));
	if (!call)
		return NULL;
	*call = (struct call){ .begin = *begin,
			       .place = place,
			       .stack = hit->stack,
			       .caller = hit->caller,
			       .site = hit->site,
			       .process = hit->process,
			       .lost = hit->lost };
	list_append(&calls->open, &call->link);
	event_queue_add(calls->event_queue, *begin);
	return call;
}

static uint64_t hit_place(const struct probe_hit *hit)
{
	return hit->stack + hit->process * MIX;
}

/*
 * Whether @hit continues @call rather than starting a new one. That is so if the entry was reached
 * by a jump, from the function's own body or from another function of the same name.
 */
static bool call_goes_on(const struct call *call, const struct probe_hit *hit)
{
	if (call->lost != hit->lost || (call->caller && hit->caller && call->caller != hit->caller))
		return false;
	return call->site != hit->site ? call->caller : hit->flags & PROBE_LOOPS && !call->blind;
}

static void take_entry(struct calls *calls, const struct probe_hit *hit, bool blind)
{
	struct call *call = table_get(&calls->by_place, hit_place(hit));
	struct event begin;
	uint64_t frame;

	if (call && call_goes_on(call, hit))
		return;
	if (call)
		call_give_up(calls, call, hit->time);
	begin = calls_event(calls, hit, EVENT_BEGIN);
	frame = ((uint64_t)begin.thread << 32 | begin.stream) * MIX +
		(hit->flags & PROBE_FRAME_UNTYPED ? (uint32_t)begin.key : (uint64_t)begin.key);

	/* A recursive call for the same frame is part of the outer call. */
	call = table_get(&calls->by_frame, frame);
	if (call && hit->stack < call->stack && call->lost == hit->lost)
		return;
	if (call)
		call_give_up(calls, call, hit->time);
	/* Another thread is at work on this key, and the two must not get each other's end. */
	if (table_get(&calls->by_key, call_key(&begin)))
		begin.opening = calls->opening = calls->opening % UINT16_MAX + 1;
	call = call_open(calls, hit, hit_place(hit), &begin);
	if (!call)
		return;
	call->blind = blind;
	call->frame = frame;
	if (!calls->spec->points[0].frame.source)
		return;
	if (table_put(&calls->by_frame, frame, call) ||
	    (!begin.opening && table_put(&calls->by_key, call_key(&begin), call)))
		calls->event_queue->error = -ENOMEM;
}

/* After a loss, the end may be that of a later frame. */
static void call_end(struct calls *calls, struct call *call, const struct probe_hit *hit)
{
	call_close(calls, call, EVENT_END, call->lost == hit->lost ? 0 : EVENT_UNTIMED, hit->time,
		   hit->thread);
}

static void take_keyed(struct calls *calls, struct event event, const struct probe_hit *hit)
{
	const struct probe_point *points = calls->spec->points;
	bool untyped = hit->flags & PROBE_FRAME_UNTYPED;

	if (!probe_value_is_untyped(&points[0].frame) &&
	    !probe_value_is_untyped(&points[1].frame)) {
		event_queue_add(calls->event_queue, event);
		return;
	}
	order_note_lost(&calls->order, hit->time, hit->lost);
	if (event.kind == EVENT_BEGIN)
		event_queue_check(calls->event_queue,
				  untyped_keys_begin(&calls->untyped_keys, &event, untyped));
	/* If the keys do have 64 bits, this may be the end of another frame, which began unseen. */
	else if (untyped_keys_end(&calls->untyped_keys, &event, untyped) &&
		 calls->order.unseen_until &&
		 event.time - calls->order.unseen_until < ORDER_SILENCE)
		event.flags = EVENT_UNTIMED;
	event_queue_add(calls->event_queue, event);
}

static void take_point(struct calls *calls, const struct probe_hit *hit)
{
	struct event event =
		calls_event(calls, hit, hit->role == PROBE_END ? EVENT_END : EVENT_BEGIN);

	/*
	 * Without its key, this event would match nothing, and its frame would be taken for
	 * dropped.
	 */
	if (hit->flags & (PROBE_FRAME_UNREAD | PROBE_STREAM_UNREAD))
		event_queue_lose(calls->event_queue, DOMAIN_BPF, GAP_UNREADABLE, hit->time,
				 hit->time, 1);
	else if (!calls->spec->points[0].frame.source)
		order_take(&calls->order, &event, hit->process, hit->lost);
	else
		take_keyed(calls, event, hit);
}

void calls_take(struct calls *calls, const struct probe_hit *hit, bool blind)
{
	struct call *call;

	calls->hits++;
	if (hit->role == PROBE_ENTRY)
		take_entry(calls, hit, blind);
	else if (hit->role == PROBE_BEGIN || hit->role == PROBE_END)
		take_point(calls, hit);
	else if ((call = table_get(&calls->by_place, hit_place(hit))))
		call_end(calls, call, hit);
}

/*
 * Calls whose return we may have missed end untimed. The others stay ongoing, since the process
 * ended inside them.
 */
void calls_forget(struct calls *calls, uint32_t process)
{
	struct call *call = list_first(&calls->open, struct call, link), *next;

	for (; call; call = next) {
		next = list_next(call, link);
		if (call->process == process && call->blind)
			call_give_up(calls, call, call->begin.time);
		else if (call->process == process)
			call_free(calls, call);
	}
}

void calls_abandon_blind(struct calls *calls, int64_t time)
{
	struct call *call = list_first(&calls->open, struct call, link), *next;

	for (; call; call = next) {
		next = list_next(call, link);
		if (call->blind)
			call_close(calls, call, EVENT_ABANDON, 0, time, call->begin.thread);
	}
}
