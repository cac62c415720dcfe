// SPDX-License-Identifier: MIT
/* Turns our own export back into the events that it was drawn from. See docs/traces.md. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "formats/dialect.h"
#include "formats/import/chrome_file.h"
#include "model/redact.h"
#include "store/columns.h"
#include "store/decoder.h"

#define MAX_PIECES 4096

static int64_t number(const struct chrome_event *event, enum chrome_field field)
{
	int64_t value = 0;

	chrome_integer(event, field, &value);
	return value;
}

static bool is_time(int64_t time)
{
	return time >= -EVENT_TIME_LIMIT && time <= EVENT_TIME_LIMIT;
}

/* The index of the stage whose track has this thread id. */
static int stage_at(struct chrome_file *file, int64_t tid)
{
	int64_t index = tid < TRACER_TID ? -1 : (tid - TRACER_TID) / TRACK_IDS - 1;

	if (index < 0 || index >= NAMES_MAX_STAGES + NAMES_MAX_NESTED)
		return -EINVAL;
	if (array_reserve(file->own_stages, file->own_capacity, (size_t)index + 1))
		return -ENOMEM;
	file->own_stages[index].used = true;
	return index;
}

static int set_name(char **name, const struct chrome_event *event, enum chrome_field field)
{
	char fitted[NAMES_MAX_LENGTH + 1];

	names_fit(fitted, chrome_text(event, field), strlen(chrome_text(event, field)));
	free(*name);
	*name = strdup(fitted);
	return *name ? 0 : -ENOMEM;
}

static int set_optional_name(char **name, const struct chrome_event *event, enum chrome_field field)
{
	return chrome_has(event, field) ? set_name(name, event, field) : 0;
}

static uint8_t domain_of(const struct chrome_event *event)
{
	uint64_t domain = number(event, CHROME_ARG_domain);

	return domain < DOMAIN_COUNT ? domain : DOMAIN_ALL;
}

static int take_stage(struct chrome_file *file, const struct chrome_event *event)
{
	int index = stage_at(file, number(event, CHROME_tid));
	struct stage_name *name;

	if (index < 0)
		return index;
	name = &file->own_stages[index].name;
	name->flags |= number(event, CHROME_ARG_flags) & ~STAGE_NESTED;
	name->domain = domain_of(event);
	name->origin = number(event, CHROME_ARG_origin);
	if (set_name(&name->pipeline, event, CHROME_ARG_pipeline) ||
	    set_name(&name->process, event, CHROME_ARG_process) ||
	    set_optional_name(&name->module, event, CHROME_ARG_module) ||
	    set_optional_name(&name->factory, event, CHROME_ARG_factory) ||
	    set_optional_name(&name->bin, event, CHROME_ARG_bin))
		return -ENOMEM;
	return 0;
}

static int take_edge(struct chrome_file *file, const struct chrome_event *event)
{
	int from = stage_at(file, number(event, CHROME_ARG_from));
	int to = stage_at(file, number(event, CHROME_ARG_to));

	if (from < 0 || to < 0)
		return MIN(from, to);
	if (array_reserve(file->own_edges, file->own_edge_capacity, file->own_edge_count + 1))
		return -ENOMEM;
	file->own_edges[file->own_edge_count++] = (struct stage_edge){ from, to };
	return 0;
}

#define COPY_TEXT(info, event, member)                         \
	snprintf((info)->member, sizeof((info)->member), "%s", \
		 chrome_text(event, CHROME_ARG_##member))

static int take_recording(struct chrome_file *file, const struct chrome_event *event)
{
	int64_t from = number(event, CHROME_ARG_from), to = number(event, CHROME_ARG_to);
	int64_t wall = number(event, CHROME_ARG_wall);
	struct trace_info *info = &file->info;

	if (!is_time(from) || !is_time(to) || to < from || wall < 0 || wall > 2 * EVENT_TIME_LIMIT)
		return -EINVAL;
	info->start = (struct clock_pair){ from, wall };
	info->end.monotonic = to;
	info->first.recording = number(event, CHROME_ARG_recording);
	info->unfinished = !strcmp(chrome_text(event, CHROME_ARG_finished), "false");
	info->damage = (struct trace_damage){ number(event, CHROME_ARG_damaged_places),
					      number(event, CHROME_ARG_damaged_bytes),
					      number(event, CHROME_ARG_damaged_offset),
					      number(event, CHROME_ARG_uncounted) };
	info->millicores = number(event, CHROME_ARG_millicores);
	COPY_TEXT(info, event, boot_id);
	COPY_TEXT(info, event, host);
	COPY_TEXT(info, event, command);
	COPY_TEXT(info, event, options);
	COPY_TEXT(info, event, trigger);
	COPY_TEXT(info, event, unfound);
	redact_info(info);
	file->described = true;
	return 0;
}

static int take_piece(struct chrome_file *file, const struct chrome_event *event)
{
	struct trace_piece piece = { .recording = number(event, CHROME_ARG_recording),
				     .from = number(event, CHROME_ARG_from),
				     .to = number(event, CHROME_ARG_to),
				     .shift = number(event, CHROME_ARG_value) };

	if (!is_time(piece.from) || !is_time(piece.to) || !is_time(piece.shift))
		return -EINVAL;
	/* Each piece is compared with every other. */
	if (file->piece_count == MAX_PIECES)
		return 0;
	if (array_reserve(file->pieces, file->piece_capacity, file->piece_count + 1))
		return -ENOMEM;
	COPY_TEXT(&piece, event, boot_id);
	file->pieces[file->piece_count++] = piece;
	return 0;
}

static int take_description(struct chrome_file *file, const struct chrome_event *event)
{
	const char *name = chrome_text(event, CHROME_name);

	if (!strcmp(name, "stagetrace_stage"))
		return take_stage(file, event);
	if (!strcmp(name, "stagetrace_edge"))
		return take_edge(file, event);
	if (!strcmp(name, "stagetrace_piece"))
		return take_piece(file, event);
	if (!strcmp(name, "stagetrace_clock"))
		file->info.clock_errors[(uint8_t)number(event, CHROME_ARG_origin)] =
			trace_clock_error(number(event, CHROME_ARG_value));
	return strcmp(name, "stagetrace_recording") ? 0 : take_recording(file, event);
}

static uint32_t tie_of(const struct chrome_event *event, enum chrome_field field)
{
	return MIN((uint64_t)number(event, field), CHROME_MAX_TIE);
}

static int find_ids(struct chrome_file *file, const struct chrome_event *from, struct event *event)
{
	const char *name = chrome_text(from, CHROME_ARG_stream);
	char fitted[NAMES_MAX_LENGTH + 1];
	int stage = 0, stream = event->stream;

	if (event_has_stage(event))
		stage = stage_at(file, number(from, CHROME_tid));
	if (event_has_stream(event)) {
		names_fit(fitted, name, strlen(name));
		stream = names_stream(&file->names, fitted);
	}
	event->stage = stage;
	event->stream = stream;
	return MIN(MIN(stage, stream), 0);
}

static int add(struct chrome_file *file, const struct chrome_event *from, struct event *event,
	       uint32_t tie)
{
	int status = is_time(event->time) ? find_ids(file, from, event) : -EINVAL;
	struct chrome_item item;

	if (status)
		return status;
	file->first = MIN(file->first, event->time);
	file->last = MAX(file->last, event->time);
	item = (struct chrome_item){ *event, chrome_order(tie, from->index,
							  event->kind != EVENT_BEGIN, true) };
	return event_sorter_add(&file->events, &item);
}

/* Add @event, whose kind and time are set. Its flags and argument are read from "args". */
static int add_last(struct chrome_file *file, const struct chrome_event *from, struct event *event)
{
	event->flags |= number(from, CHROME_ARG_flags);
	chrome_time(from, CHROME_ARG_work, &event->work);
	chrome_integer(from, CHROME_ARG_arg, &event->arg);
	if (!event_check(event))
		return -EINVAL;
	return add(file, from, event, tie_of(from, CHROME_ARG_tie));
}

/* Add a frame's begin at @time, and unless its fate was inferred, @last. */
static int add_frame(struct chrome_file *file, const struct chrome_event *from, int64_t time,
		     struct event *last)
{
	uint32_t tie = tie_of(from, CHROME_ARG_begin_tie);
	bool inferred = chrome_has(from, CHROME_ARG_inferred);
	struct event begin = *last;
	int status;

	begin.kind = EVENT_BEGIN;
	begin.time = time;
	begin.flags = number(from, CHROME_ARG_begin_flags);
	begin.arg = number(from, CHROME_ARG_begin_arg);
	if (chrome_has(from, CHROME_ARG_begin_thread))
		begin.thread = number(from, CHROME_ARG_begin_thread);
	if (!inferred && time == last->time)
		tie = MIN(tie, tie_of(from, CHROME_ARG_tie));
	status = add(file, from, &begin, tie);
	return status || inferred ? status : add_last(file, from, last);
}

/* Add the frame, span or gap of a slice that lasts from @begin to the time of @event. */
static int take_slice(struct chrome_file *file, const struct chrome_event *from, int64_t begin,
		      struct event *event)
{
	if (chrome_has(from, CHROME_ARG_domain)) {
		struct event gap = { .time = begin,
				     .until = event->time,
				     .lost = number(from, CHROME_ARG_events),
				     .domain = domain_of(from),
				     .opening = event->opening,
				     .kind = EVENT_GAP };

		return add_last(file, from, &gap);
	}
	event->kind = chrome_has(from, CHROME_ARG_span) ? EVENT_SPAN : EVENT_END;
	if (event->kind == EVENT_END)
		return add_frame(file, from, begin, event);
	event->length = event->time - begin;
	return add_last(file, from, event);
}

static int take_mark(struct chrome_file *file, const struct chrome_event *from, struct event *event)
{
	static const struct {
		const char *name;
		uint8_t kind;
		bool at_begin;
	} marks[] = {
		{ "dropped", EVENT_DROP, false },   { "untimed", EVENT_END, false },
		{ "unknown", EVENT_ABANDON, true }, { "withdrawn", EVENT_WITHDRAW, false },
		{ "ongoing", EVENT_BEGIN, true },
	};
	int64_t after = -1, time = event->time;

	chrome_time(from, CHROME_ARG_after, &after);
	for (size_t i = 0; i < ARRAY_SIZE(marks); i++) {
		if (strcmp(chrome_text(from, CHROME_name), marks[i].name) != 0)
			continue;
		event->kind = marks[i].kind;
		if (event->kind == EVENT_BEGIN)
			return add_frame(file, from, time, event);
		if (after < 0)
			return add_last(file, from, event);
		event->time += marks[i].at_begin ? after : 0;
		return add_frame(file, from, event->time - after, event);
	}
	if (!chrome_has(from, CHROME_ARG_kind) ||
	    (uint64_t)number(from, CHROME_ARG_kind) >= EVENT_KIND_COUNT ||
	    number(from, CHROME_ARG_kind) == EVENT_SAMPLE)
		return -EINVAL;
	event->kind = number(from, CHROME_ARG_kind);
	if (event->kind == EVENT_WAIT)
		event->waker = number(from, CHROME_ARG_waker);
	else if (event->kind == EVENT_USAGE)
		event->throttled_ms = number(from, CHROME_ARG_throttled_ms);
	return add_last(file, from, event);
}

int chrome_own_take(struct chrome_file *file, const struct chrome_event *from)
{
	char phase = *chrome_text(from, CHROME_ph);
	struct event event = { 0 };
	int64_t length;

	file->has_own = true;
	if (phase == 'M')
		return take_description(file, from);
	/* Skip arrows, and the begins of async slices, whose ends carry all the information. */
	if (!phase || !strchr("XeiC", phase))
		return 0;
	if (!chrome_time(from, CHROME_ts, &event.time))
		return -EINVAL;
	event.key = number(from, CHROME_ARG_key);
	event.thread = number(from, CHROME_ARG_thread);
	event.opening = number(from, CHROME_ARG_opening);
	if (phase == 'i')
		return take_mark(file, from, &event);
	if (phase == 'C') {
		event.kind = EVENT_GAUGE;
		event.value = number(from, CHROME_ARG_value);
		return add_last(file, from, &event);
	}
	if (!chrome_time(from, phase == 'X' ? CHROME_dur : CHROME_ARG_after, &length) || length < 0)
		return -EINVAL;
	event.time += phase == 'X' ? length : 0;
	return take_slice(file, from, event.time - length, &event);
}

static int name_stage(struct chrome_file *file, size_t index)
{
	const struct stage_name *name = &file->own_stages[index].name;
	char track[32];

	snprintf(track, sizeof(track), "track %zu", index + 1);
	if (!name->process)
		return names_stage(&file->names, CHROME_PIPELINE, track, "PROCESS", 0, DOMAIN_ALL);
	return names_copy_stage(&file->names, name);
}

int chrome_own_finish(struct chrome_file *file)
{
	for (size_t i = 0; i < file->own_capacity; i++) {
		int id = file->own_stages[i].used ? name_stage(file, i) : 0;

		if (id < 0)
			return id;
		file->own_stages[i].id = id;
	}
	for (size_t i = 0; i < file->own_edge_count; i++)
		if (names_edge(&file->names, file->own_stages[file->own_edges[i].from].id,
			       file->own_stages[file->own_edges[i].to].id))
			return -ENOMEM;
	return 0;
}
