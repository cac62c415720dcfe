/* SPDX-License-Identifier: MIT */
/* All that the commands do with a trace once it is open, and what must hold of the results. */
#ifndef FUZZ_USES_H
#define FUZZ_USES_H

#include <math.h>
#include <yajl/yajl_parse.h>

#include "base/text.h"
#include "formats/report/change_report.h"
#include "formats/report/steps_report.h"
#include "fuzz/target.h"
#include "reader/audit.h"
#include "reader/diff_side.h"
#include "reader/iterations.h"
#include "reader/query.h"
#include "reader/selection.h"

/* After those of enum stagetrace_format. */
enum {
	USE_STEPS = STAGETRACE_REPORT_HTML + 1,
	USE_CHECK,
	USE_PROFILE,
	USE_DIFF,
	USE_COUNT,
};

/* The first two bytes of an input. */
struct use {
	uint8_t what, selection;
};

static inline struct use take_use(struct cursor *in)
{
	uint8_t what = cursor_byte(in);

	return (struct use){ what, cursor_byte(in) };
}

static inline void require_json(const char *text, size_t size)
{
	yajl_handle parser = yajl_alloc(NULL, NULL, NULL);

	require(!yajl_parse(parser, (const uint8_t *)text, size) && !yajl_complete_parse(parser));
	yajl_free(parser);
}

static inline void require_harmless(const char *text, size_t size)
{
	uint32_t code;

	for (const char *end = text + size; text < end;) {
		int length = text_decode(text, &code);

		require(length && (code == '\n' || !text_is_control(code)));
		text += length;
	}
}

static inline void use_select(struct stagetrace_trace *trace, unsigned int choice)
{
	struct stagetrace_selection selection = STAGETRACE_SELECT_ALL;

	if (choice % 4 == 1) {
		selection.from = NS_PER_MS;
		selection.to = 2 * NS_PER_S;
	} else if (choice % 4 == 2) {
		selection.last = NS_PER_S;
	} else if (choice % 4 == 3) {
		selection.first_iteration = 1;
		selection.last_iteration = 2;
	}
	selection.module = choice / 4 % 4 == 1 ? "d*" : NULL;
	selection.stream = choice / 4 % 4 == 2 ? "*o*,1" : NULL;
	selection.device = choice / 4 % 4 == 3 ? "0" : NULL;
	require(!stagetrace_trace_select(trace, &selection));
	require(!stagetrace_trace_detail(trace, choice & 16, choice & 32 ? 3 : 0));
	if (choice % 3 == 1)
		require(!stagetrace_trace_what_if(trace, choice & 2 ? "*=2x" : "*e*=3workers"));
	if (choice & 64)
		require(!stagetrace_trace_offset(trace, 0,
						 choice & 128 ? EVENT_TIME_LIMIT : -NS_PER_S));
}

static inline void use_write(struct stagetrace_trace *trace, enum stagetrace_format format)
{
	char *text;
	size_t size;

	if (!succeeded(stagetrace_trace_to_string(trace, format, &text, &size), &trace->error))
		return;
	if (format <= STAGETRACE_CNSTREAM || format == STAGETRACE_REPORT_JSON)
		require_json(text, size);
	if (format == STAGETRACE_REPORT_TEXT)
		require_harmless(text, size);
	free(text);
}

static inline void use_steps(struct stagetrace_trace *trace, bool with_points)
{
	struct steps steps = { .points.step = "*[OVs]*" };
	int (*const printers[])(FILE *, const struct steps *, int64_t) = { steps_text, steps_json,
									   steps_csv };
	int64_t start = 0;
	int status;

	if (with_points)
		steps.points = (struct step_points){ steps.points.step, "d*", "*e*", "*t*" };
	status = iterations_find(trace, &steps, &start);
	for (size_t i = 0; succeeded(status, &trace->error) && i < ARRAY_SIZE(printers); i++) {
		char *text;
		size_t size;
		FILE *out = open_memstream(&text, &size);

		require(out && !printers[i](out, &steps, start) && !fclose(out));
		if (printers[i] == steps_text)
			require_harmless(text, size);
		if (printers[i] == steps_json)
			require_json(text, size);
		free(text);
	}
	steps_release(&steps);
}

static inline void use_check(struct stagetrace_trace *trace)
{
	struct audit audit = { 0 };

	succeeded(audit_run(&audit, trace), &trace->error);
	free(audit.findings);
}

/* A figure without data is NAN, for which every comparison is false. */
static inline void require_sane(const struct stagetrace_figures *figures)
{
	const double rising[] = { 0,
				  figures->minimum_latency,
				  figures->p50_latency,
				  figures->p90_latency,
				  figures->p99_latency,
				  figures->p999_latency,
				  figures->maximum_latency };

	for (size_t i = 1; i < ARRAY_SIZE(rising); i++)
		require(!(rising[i] < rising[i - 1]));
	require(!(figures->latency < figures->minimum_latency * 0.999));
	require(!(figures->latency > figures->maximum_latency * 1.001));
	require(!(figures->fps < 0) && !(figures->capacity_fps < 0) &&
		!(figures->longest_stall < 0));
	require(!(figures->utilization < 0) && !(figures->utilization > 1));
	require(!isinf(figures->fps) && !isinf(figures->capacity_fps));
	require(figures->counter == figures->completed + figures->dropped);
	require((figures->completed | figures->dropped | figures->ongoing | figures->unknown |
		 figures->unmatched | figures->late) < UINT32_MAX);
}

static inline void require_sane_process(const struct stagetrace_process_profile *process)
{
	require_sane(&process->figures);
	for (size_t i = 0; i < process->stream_count; i++)
		require_sane(&process->stream_profiles[i].figures);
}

static inline void require_sane_pipeline(const struct stagetrace_pipeline_profile *pipeline)
{
	if (pipeline->overall_profile)
		require_sane_process(pipeline->overall_profile);
	for (size_t i = 0; i < pipeline->module_count; i++)
		for (size_t j = 0; j < pipeline->module_profiles[i].process_count; j++)
			require_sane_process(&pipeline->module_profiles[i].process_profiles[j]);
}

static inline void use_profile(struct stagetrace_trace *trace)
{
	const struct stagetrace_what_if *prediction;
	struct stagetrace_profile *profile;

	if (!succeeded(stagetrace_trace_profile(trace, &profile), &trace->error))
		return;
	require(profile->duration >= 0);
	prediction = stagetrace_profile_what_if(profile);
	if (prediction && !prediction->refusal)
		require(prediction->fps > 0 && !(prediction->latency < 0) &&
			prediction->dropped_share >= 0 && prediction->dropped_share <= 1 &&
			prediction->limit);
	for (size_t i = 0; i < profile->pipeline_count; i++)
		require_sane_pipeline(&profile->pipeline_profiles[i]);
	stagetrace_profile_free(profile);
}

/* The whole trace against a selection from it. */
static inline void use_diff(struct stagetrace_trace *trace, unsigned int selection)
{
	struct diff_side sides[2] = { 0 };
	bool whole = succeeded(diff_side_read(&sides[0], trace), &trace->error);

	use_select(trace, selection);
	if (whole && succeeded(diff_side_read(&sides[1], trace), &trace->error)) {
		struct changes changes;
		char *text;
		size_t size;
		FILE *out = open_memstream(&text, &size);

		require(!changes_find(
			&changes, (struct change_side){ &sides[0].summary, &sides[0].series },
			(struct change_side){ &sides[1].summary, &sides[1].series }, 5));
		(selection & 16 ? changes_json : changes_text)(out, &changes, 5);
		require(!fclose(out));
		(selection & 16 ? require_json : require_harmless)(text, size);
		free(text);
		changes_release(&changes);
	}
	diff_side_release(&sides[0]);
	diff_side_release(&sides[1]);
}

static inline void use_trace(struct stagetrace_trace *trace, struct use use)
{
	unsigned int what = use.what % 16 % USE_COUNT;

	if (!trace->count)
		return;
	if (what == USE_STEPS) {
		use_steps(trace, use.selection & 1);
	} else if (what == USE_CHECK) {
		use_check(trace);
	} else if (what == USE_DIFF) {
		use_diff(trace, use.selection);
	} else {
		use_select(trace, use.selection);
		if (what == USE_PROFILE)
			use_profile(trace);
		else
			use_write(trace, what);
	}
}

static inline void add_bytes(struct stagetrace_trace *trace, const void *data, size_t size)
{
	succeeded(stagetrace_trace_add_string(trace, data, size), &trace->error);
}

#endif
