// SPDX-License-Identifier: MIT
#include "model/trace.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/util.h"

#define MORE "There are more such warnings.\n"

void trace_remark(struct trace_info *info, const char *format, ...)
{
	size_t used = strlen(info->remarks);
	va_list arguments;
	char line[640];

	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	/* Newlines separate the remarks, and a path may hold one. */
	for (char *at = line; (at = strchr(at, '\n'));)
		*at = ' ';
	if (strstr(info->remarks, MORE))
		return;
	if (used + strlen(line) + 1 + sizeof(MORE) <= sizeof(info->remarks))
		snprintf(info->remarks + used, sizeof(info->remarks) - used, "%s\n", line);
	else
		memcpy(info->remarks + used, MORE, sizeof(MORE));
}

void trace_describe(struct trace_info *info, const struct trace_info *from)
{
	memcpy(info->clock_errors, from->clock_errors, sizeof(info->clock_errors));
	info->millicores = from->millicores;
	memcpy(info->boot_id, from->boot_id, sizeof(info->boot_id));
	memcpy(info->host, from->host, sizeof(info->host));
	memcpy(info->command, from->command, sizeof(info->command));
	memcpy(info->options, from->options, sizeof(info->options));
	memcpy(info->user, from->user, sizeof(info->user));
	memcpy(info->trigger, from->trigger, sizeof(info->trigger));
}

void trace_add_flaws(struct trace_info *info, const struct trace_info *part, const char *name)
{
	for (const char *line = part->remarks, *end; *line; line = end + 1) {
		end = strchr(line, '\n');
		trace_remark(info, "%.*s", (int)(end - line), line);
	}
	if (name && part->unfinished && !part->explained)
		trace_remark(info,
			     "%s has no end: it was cut short, or its recorder was killed or is "
			     "still running.",
			     name);
	if (name && part->damage.places && !part->explained)
		trace_remark(info, "%s is damaged, from byte %llu.", name,
			     (unsigned long long)part->damage.first_offset);
	info->millicores = MAX(info->millicores, part->millicores);
	if (*part->unfound)
		memcpy(info->unfound, part->unfound, sizeof(info->unfound));
	info->explained |= name || part->explained;
	info->unfinished |= part->unfinished;
	if (!info->damage.places)
		info->damage.first_offset = part->damage.first_offset;
	info->damage.places += part->damage.places;
	info->damage.bytes += part->damage.bytes;
	info->damage.uncounted |= part->damage.uncounted;
	info->foreign_events += part->foreign_events;
	info->unusable_events += part->unusable_events;
}

int trace_focus(struct trace *trace, int64_t from, int64_t to, int64_t shift, struct error *error)
{
	if (!trace->focus || (from == INT64_MIN && to == INT64_MAX))
		return 0;
	return trace->focus(trace, from == INT64_MIN ? from : time_shift(from, -shift),
			    to == INT64_MAX ? to : time_shift(to, -shift), error);
}

void trace_start_by(struct trace_info *info, int64_t time)
{
	if (time >= info->start.monotonic)
		return;
	if (info->start.wall)
		info->start.wall = MAX(info->start.wall - (info->start.monotonic - time), 0);
	info->start.monotonic = time;
}

void trace_stretch(struct trace_info *info, const struct names *names, const struct event *events,
		   size_t count)
{
	int64_t earliest = INT64_MAX, began = trace_began(info);

	for (const struct event *event = events; event < events + count; event++)
		if (event->kind == EVENT_SPAN && event->time <= began &&
		    !(names->stages[event->stage].flags & STAGE_LOAD))
			earliest = MIN(earliest, event->time - event->length);
	trace_start_by(info, earliest);
	info->stretched = began - info->start.monotonic;
}
