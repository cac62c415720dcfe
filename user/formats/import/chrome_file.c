// SPDX-License-Identifier: MIT
#include "formats/import/chrome_file.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/units.h"

/* A timestamp of 31 years or more must be Unix time, since no machine has been up for that long. */
#define EPOCH_FLOOR 1000000000000000000LL

struct loader {
	struct chrome_file *file;
	const char *path;
	uint64_t first_unusable;
};

static int take_cnstream(struct chrome_file *file, const struct chrome_event *from, int64_t time)
{
	struct chrome_item item = { { .time = time }, chrome_order(0, from->index, false, false) };
	const char *module = chrome_text(from, CHROME_pid);
	char names[3][NAMES_MAX_LENGTH + 1];
	int stage, stream;

	names_fit(names[0], module, strlen(module));
	names_fit(names[1], chrome_text(from, CHROME_name), from->values[CHROME_name].length);
	names_fit(names[2], chrome_text(from, CHROME_cat), chrome_cnstream_stream(from));
	stage = names_stage(&file->names, CNSTREAM_PIPELINE,
			    strcmp(module, CNSTREAM_PIPELINE) ? names[0] : NULL, names[1], 0,
			    DOMAIN_MEMORY);
	stream = names_stream(&file->names, names[2]);
	if (stage < 0 || stream < 0)
		return MIN(stage, stream);
	chrome_integer(from, CHROME_id, &item.event.key);
	item.event.kind = *chrome_text(from, CHROME_ph) == 'e' ? EVENT_END : EVENT_BEGIN;
	item.event.stage = stage;
	item.event.stream = stream;
	file->has_cnstream = true;
	return event_sorter_add(&file->events, &item);
}

static int take_span(struct chrome_file *file, const struct chrome_event *from, int64_t time)
{
	struct span span = { .time = time, .index = from->index };
	int status;

	if (chrome_is_cnstream(from))
		return take_cnstream(file, from, time);
	file->has_foreign = true;
	status = spans_take(&file->spans, from, &span);
	if (!status && span.part == SPAN_WHOLE)
		file->last = MAX(file->last, time + span.length);
	return status ?: event_sorter_add(&file->nested, &span);
}

static int take_counter(struct chrome_file *file, const struct chrome_event *from, int64_t time)
{
	for (size_t at = 0; at < from->series_size;) {
		const char *name = from->series + at, *value = name + strlen(name) + 1;
		struct span span = { .time = time, .index = from->index };
		int status = spans_take_reading(&file->spans, from, name, value, &span);

		status = status ?: event_sorter_add(&file->nested, &span);
		if (status && status != -ERANGE)
			return status;
		at = value + strlen(value) + 1 - from->series;
	}
	return 0;
}

static int take_event(struct chrome_file *file, const struct chrome_event *event)
{
	char phase = *chrome_text(event, CHROME_ph);
	bool is_span = chrome_is_span(event);
	int64_t time;

	file->event_count++;
	if (chrome_is_own(event))
		return chrome_own_take(file, event);
	file->has_foreign |= phase && !is_span;
	if (phase == 'M')
		return spans_name(&file->spans, event);
	/* TensorFlow ends its list with an empty object. */
	if (!phase)
		return event->present ? -EINVAL : 0;
	if (!chrome_time(event, CHROME_ts, &time))
		return is_span || phase == 'C' ? -EINVAL : 0;
	file->first = MIN(file->first, time);
	file->last = MAX(file->last, time);
	if (phase == 'C')
		return take_counter(file, event, time);
	return is_span ? take_span(file, event, time) : 0;
}

static bool has_overlong_name(const struct chrome_event *event)
{
	static const enum chrome_field fields[] = { CHROME_name, CHROME_pid, CHROME_tid };

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		if (chrome_has(event, fields[i]) &&
		    event->values[fields[i]].length > CHROME_MAX_NAME)
			return true;
	return false;
}

static int refuse(const struct loader *loader, int status, struct error *error)
{
	if (status == -ENOSPC)
		return error_set(error, status, "%s has more than the limit of %s stages",
				 loader->path, units_count(NAMES_MAX_STAGES).text);
	if (status == -E2BIG)
		return error_set(error, status, "%s has more than the limit of %s threads",
				 loader->path, units_count(SPANS_MAX_THREADS).text);
	if (status == -EOVERFLOW)
		return error_set(error, status, "%s has more than the limit of %s kinds of span",
				 loader->path, units_count(SPANS_NO_SITE).text);
	return error_no_memory(error);
}

static int take(void *context, const struct chrome_event *event, struct error *error)
{
	struct loader *loader = context;
	int status;

	if (has_overlong_name(event))
		return error_set(error, -ENAMETOOLONG,
				 "%s has a name past the limit of %s in the event at byte %" PRIu64,
				 loader->path, units_size(CHROME_MAX_NAME).text, event->offset);
	status = take_event(loader->file, event);
	if (status != -EINVAL)
		return status ? refuse(loader, status, error) : 0;
	if (!loader->file->info.unusable_events++)
		loader->first_unusable = event->offset;
	return 0;
}

static void describe_clock(struct chrome_file *file, int64_t epoch)
{
	struct trace_info *info = &file->info;

	if (file->first > file->last)
		file->first = file->last = 0;
	if (file->described)
		return;
	info->start.monotonic = file->first;
	info->end.monotonic = file->last;
	if (file->first >= EPOCH_FLOOR)
		info->start.wall = file->first;
	else if (epoch)
		info->start.wall = MAX(epoch + file->first, 0);
}

static void describe_flaws(const struct loader *loader, const struct chrome_parse *parse)
{
	struct trace_info *info = &loader->file->info;

	if (info->unusable_events)
		trace_remark(info,
			     "Events with no valid phase, time or length were left out: %s in %s, "
			     "from byte %" PRIu64 ".",
			     units_count(info->unusable_events).text, loader->path,
			     loader->first_unusable);
	if (parse->non_objects)
		trace_remark(info, "Elements that are not events were left out: %s in %s.",
			     units_count(parse->non_objects).text, loader->path);
	info->unusable_events += parse->non_objects;
	if (parse->cut) {
		info->unfinished = info->explained = true;
		trace_remark(info,
			     "%s is cut short. Its whole events, up to byte %" PRIu64
			     ", were read.",
			     loader->path, parse->cut_offset);
	}
	if (loader->file->spans.bad_readings)
		trace_remark(
			info,
			"Values of counters that are no numbers of up to 63 bits are left out of "
			"reports: %s in %s.",
			units_count(loader->file->spans.bad_readings).text, loader->path);
	if (loader->file->spans.surplus_readings)
		trace_remark(
			info,
			"%s has over %s counters. The %s values of the rest are left out of reports.",
			loader->path, units_count(SPANS_MAX_COUNTERS).text,
			units_count(loader->file->spans.surplus_readings).text);
	if (loader->file->has_foreign && !loader->file->has_own && !loader->file->has_cnstream &&
	    !loader->file->spans.sites.count && !info->unusable_events)
		trace_remark(info,
			     "%s has no spans: only X, B and E, or b and e events are frames.",
			     loader->path);
}

int chrome_file_load(struct chrome_file *file, const struct input_file *input, const char *path,
		     struct ticker ticker, struct error *error)
{
	struct loader loader = { file, path, 0 };
	struct chrome_parse parse = {
		.path = path, .ticker = ticker, .take = take, .context = &loader
	};
	int status;

	file->events.item_size = sizeof(struct chrome_item);
	file->nested.item_size = sizeof(struct span);
	file->nested.rank = span_rank;
	file->first = INT64_MAX;
	file->last = INT64_MIN;
	status = chrome_parse(&parse, input, error);
	if (status)
		return status;
	event_sorter_seal(&file->events);
	event_sorter_seal(&file->nested);
	status = chrome_own_finish(file) ?: spans_finish(&file->spans);
	if (status)
		return refuse(&loader, status, error);
	describe_clock(file, parse.epoch);
	describe_flaws(&loader, &parse);
	return 0;
}

void chrome_file_release(struct chrome_file *file)
{
	for (size_t i = 0; i < file->own_capacity; i++) {
		free(file->own_stages[i].name.pipeline);
		free(file->own_stages[i].name.module);
		free(file->own_stages[i].name.process);
		free(file->own_stages[i].name.factory);
		free(file->own_stages[i].name.bin);
	}
	free(file->own_stages);
	free(file->own_edges);
	free(file->pieces);
	event_sorter_release(&file->events);
	event_sorter_release(&file->nested);
	names_release(&file->names);
	spans_release(&file->spans);
}
