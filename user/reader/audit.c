// SPDX-License-Identifier: MIT
#include "reader/audit.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "interpret/probe/python_spec.h"
#include "reader/query.h"
#include "reader/requests.h"
#include "reader/selection.h"
#include "store/columns.h"

/* The subject of the check for frames, if the trace names no program. */
#define ALL_FRAMES "frames"

/* What the events showed. */
struct event_counts {
	struct audit *audit;
	const struct names *names;
	uint64_t gaps, uncounted_gaps, cycles, away_events;
	uint64_t stages[NAMES_MAX_STAGES + NAMES_MAX_NESTED];
};

static __attribute__((format(printf, 4, 5))) void
add_result(struct audit *audit, bool passed, const char *subject, const char *format, ...)
{
	struct audit_result *finding;
	va_list arguments;

	audit->failed |= !!array_reserve(audit->findings, audit->capacity, audit->count + 1);
	if (audit->failed)
		return;
	finding = &audit->findings[audit->count++];
	finding->passed = passed;
	snprintf(finding->subject, sizeof(finding->subject), "%s", subject);
	va_start(arguments, format);
	vsnprintf(finding->text, sizeof(finding->text), format, arguments);
	va_end(arguments);
}

static int counts_write(void *context, const struct event *events, size_t count)
{
	struct event_counts *counts = context;

	for (const struct event *event = events; event < events + count; event++) {
		if (event_has_stage(event))
			counts->stages[event->stage]++;
		if (event->kind == EVENT_GAP && event->pause != GAP_PAUSE) {
			counts->gaps++;
			counts->uncounted_gaps += !event->lost;
		}
		counts->away_events += event->kind == EVENT_AWAY;
		counts->cycles += event->kind == EVENT_END &&
				  event->flags & (EVENT_CYCLES | EVENT_USER_CYCLES);
	}
	return 0;
}

static bool is_fence(const struct stage_name *stage, const char *item)
{
	return stage->domain == DOMAIN_BPF && !strcmp(stage->pipeline, "fences");
}

static bool is_video(const struct stage_name *stage, const char *item)
{
	return stage->domain == DOMAIN_BPF && stage->module && !strcmp(stage->module, "driver");
}

static bool is_job(const struct stage_name *stage, const char *item)
{
	return stage->domain == DOMAIN_MODULE && !(stage->flags & STAGE_GAUGE);
}

static bool is_frame(const struct stage_name *stage, const char *item)
{
	return !(stage->flags & STAGE_GAUGE);
}

static bool is_program(const struct stage_name *stage, const char *item)
{
	return stage->domain != DOMAIN_MODULE && !(stage->flags & STAGE_GAUGE) &&
	       !is_fence(stage, item) && !is_video(stage, item);
}

/* @item is a --probe's name: MODULE, or PIPELINE/MODULE. */
static bool has_probe_name(const struct stage_name *stage, const char *item)
{
	const char *slash = strchr(item, '/');

	return stage->module &&
	       (!strcmp(stage->module, item) || (slash && !strcmp(stage->module, slash + 1)));
}

static bool is_probe(const struct stage_name *stage, const char *item)
{
	return stage->domain != DOMAIN_MEMORY && has_probe_name(stage, item);
}

static bool is_python_probe(const struct stage_name *stage, const char *item)
{
	return stage->domain == DOMAIN_MEMORY && has_probe_name(stage, item);
}

static bool is_sample(const struct stage_name *stage, const char *item)
{
	if (!(stage->flags & STAGE_GAUGE))
		return false;
	if (!strcmp(item, "device"))
		return stage->domain == DOMAIN_MODULE;
	return !strcmp(item, "all") || !strcmp(item, stage->pipeline);
}

static void check_data(struct audit *audit, const char *subject, uint64_t count)
{
	if (count)
		add_result(audit, true, subject, "%s records", units_count(count).text);
	else if (!strcmp(subject, ALL_FRAMES))
		add_result(audit, false, subject, "there are none");
	else
		add_result(audit, false, subject, "was asked for, but left no data");
}

static void check_stages(const struct event_counts *counts, const char *option, const char *item,
			 bool (*matches)(const struct stage_name *stage, const char *item))
{
	uint64_t count = 0;
	char subject[48];

	for (size_t id = 0; id < counts->names->stage_count; id++)
		count += matches(&counts->names->stages[id], item) ? counts->stages[id] : 0;
	snprintf(subject, sizeof(subject), "%s%s%.30s", option, *item ? " " : "", item);
	check_data(counts->audit, subject, count);
}

static void check_lists(const struct event_counts *counts, const struct requests *requests)
{
	char item[NAMES_MAX_LENGTH + 1];
	const char *text;

	for (size_t i = 0; (text = requests_get(requests, "probe", i)); i++) {
		const char *equals = strchrnul(text, '=');

		snprintf(item, sizeof(item), "%.*s", (int)(equals - text), text);
		check_stages(counts, "--probe", item,
			     *equals && python_spec_is_meant(equals + 1) ? is_python_probe :
									   is_probe);
	}
	for (size_t i = 0; (text = requests_get(requests, "sample", i)); i++) {
		for (const char *end; *text; text = end + !!*end) {
			end = strchrnul(text, ',');
			snprintf(item, sizeof(item), "%.*s", (int)strcspn(text, ",@"), text);
			check_stages(counts, "--sample", item, is_sample);
		}
	}
}

static void check_sources(const struct event_counts *counts, const struct trace_info *info)
{
	struct requests requests = { 0 };
	int status = *info->options ? requests_read(&requests, info->options) : 0;
	size_t before = counts->audit->count;

	counts->audit->failed |= status == -ENOMEM;
	if (status)
		add_result(counts->audit, false, "options",
			   "cannot be read, so the sources are unchecked");
	if (requests_get(&requests, "devices", 0))
		check_stages(counts, "--devices", "", is_job);
	if (requests_get(&requests, "v4l2", 0))
		check_stages(counts, "--v4l2", "", is_video);
	if (requests_get(&requests, "fences", 0))
		check_stages(counts, "--fences", "", is_fence);
	/*
	 * With one of those three options, the command may only be there to keep the devices busy,
	 * so it need not have frames.
	 */
	if (before == counts->audit->count &&
	    (*info->command || requests_get(&requests, "follow", 0) ||
	     !requests_get(&requests, "sample", 0)))
		check_stages(counts, *info->command ? "the program" : ALL_FRAMES, "",
			     *info->options ? is_program : is_frame);
	if (*info->unfound)
		add_result(counts->audit, false, "--follow", "no process was found for %.100s",
			   info->unfound);
	check_lists(counts, &requests);
	if (requests_get(&requests, "sched", 0))
		check_data(counts->audit, "--sched", counts->away_events);
	if (requests_get(&requests, "cycles", 0))
		check_data(counts->audit, "--cycles", counts->cycles);
	requests_release(&requests);
}

static void check_soundness(struct audit *audit, const struct trace_info *info, bool is_json)
{
	const struct trace_damage *damage = &info->damage;

	if (damage->places)
		add_result(audit, false, "checksums",
			   "%s cannot be read, from byte %llu; places: %s",
			   units_size(damage->bytes).text, (unsigned long long)damage->first_offset,
			   units_count(damage->places).text);
	else if (!is_json)
		add_result(audit, true, "checksums", "every block is sound");
	if (info->unusable_events)
		add_result(audit, false, "events", "%s make no sense",
			   units_count(info->unusable_events).text);
	else if (is_json)
		add_result(audit, true, "events", "every one makes sense");
	if (info->foreign_events)
		add_result(audit, false, "events", "%s need a newer stagetrace",
			   units_count(info->foreign_events).text);
	add_result(audit, !info->unfinished, "completeness", "%s",
		   info->unfinished ?
			   "it has no end: it was cut short, or its recorder was killed or is "
			   "still running" :
			   "it has its end");
}

static void check_losses(const struct event_counts *counts, const struct trace_info *info,
			 uint64_t lost)
{
	bool uncounted = counts->uncounted_gaps || info->damage.uncounted;

	if (lost)
		add_result(counts->audit, false, "losses", "%s%s events were lost; gaps: %s",
			   uncounted ? "at least " : "", units_count(lost).text,
			   units_count(counts->gaps).text);
	else
		add_result(counts->audit, !uncounted, "losses", "%s",
			   uncounted ? "there is a gap in which nothing counted the events" :
				       "none");
}

int audit_run(struct audit *audit, struct stagetrace_trace *trace)
{
	struct event_counts *counts = calloc(1, sizeof(*counts));
	struct query_extras extras = { .sink = { counts_write, counts } };
	struct summary summary = { 0 };
	struct query *query = NULL;
	int status;

	if (!counts)
		return error_no_memory(&trace->error);
	status = query_open(&query, trace);
	status = status ?: query_summarize(query, &extras, &summary);
	if (!status) {
		const struct trace_info *info = &query->trace->info;

		counts->audit = audit;
		counts->names = &query->trace->names;
		check_soundness(audit, info, trace->entries[0].file->json);
		check_losses(counts, info, summary.lost_events);
		check_sources(counts, info);
	}
	summary_release(&summary);
	query_close(query);
	free(counts);
	return status ?: audit->failed ? error_no_memory(&trace->error) : 0;
}
