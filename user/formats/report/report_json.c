// SPDX-License-Identifier: MIT
#include <inttypes.h>

#include "base/util.h"
#include "formats/json.h"
#include "formats/report/figure.h"
#include "formats/report/format.h"
#include "formats/report/slowest_report.h"
#include "formats/report/path_report.h"
#include "formats/report/stack_json.h"
#include "formats/report/what_if_report.h"
#include "model/cause.h"

void figures_json(struct printer *printer, const struct figures *figures)
{
	for_each_figure(figure)
		figure_print(item(printer, figure->name), figure, figures, "null");
	enter(printer, "losses", '[');
	for (int cause = 0; cause < CAUSE_COUNT; cause++) {
		if (!figures->losses[cause].frames && !figures->losses[cause].packets)
			continue;
		enter(printer, NULL, '{');
		json_string(item(printer, "cause"), cause_words[cause].name);
		print_real(printer, "frames", figure_lost_frames(figures, cause));
		print_count(printer, "packets", figures->losses[cause].packets);
		leave(printer, '}');
	}
	leave(printer, ']');
}

static void print_process(struct printer *printer, const char *name,
			  const struct process_summary *process, bool has_stacks)
{
	enter(printer, name, '{');
	json_string(item(printer, "process_name"), process->name);
	json_string(item(printer, "counts"), figure_subject(process));
	json_string(item(printer, "factory"), process->factory);
	json_string(item(printer, "bin"), process->bin);
	figures_json(printer, &process->figures);
	if (has_stacks)
		stack_json_stage(printer, process->stacks);
	enter(printer, "stream_profiles", '[');
	for (size_t i = 0; i < process->stream_count; i++) {
		enter(printer, NULL, '{');
		json_string(item(printer, "stream_name"), process->streams[i].name);
		figures_json(printer, &process->streams[i].figures);
		if (has_stacks)
			stack_json_functions(printer, process->streams[i].stacks);
		leave(printer, '}');
	}
	leave(printer, ']');
	leave(printer, '}');
}

static void print_module(struct printer *printer, const struct module_summary *module,
			 bool has_stacks)
{
	enter(printer, NULL, '{');
	json_string(item(printer, "module_name"), module->name);
	enter(printer, "process_profiles", '[');
	for (size_t i = 0; i < module->process_count; i++)
		print_process(printer, NULL, &module->processes[i], has_stacks);
	leave(printer, ']');
	leave(printer, '}');
}

static void print_gauge(struct printer *printer, const struct gauge_summary *gauge)
{
	enter(printer, NULL, '{');
	json_string(item(printer, "gauge_name"), gauge->name);
	json_string(item(printer, "unit"), gauge->unit);
	print_count(printer, "samples", gauge->samples);
	fprintf(item(printer, "mean"), "%.13g", gauge->mean);
	fprintf(item(printer, "minimum"), "%" PRId64, gauge->minimum);
	fprintf(item(printer, "maximum"), "%" PRId64, gauge->maximum);
	fprintf(item(printer, "last"), "%" PRId64, gauge->last);
	leave(printer, '}');
}

static void print_outliers(struct printer *printer, const struct pipeline_summary *pipeline)
{
	enter(printer, "outliers", '[');
	for (size_t i = 0; i < pipeline->outlier_count; i++) {
		enter(printer, NULL, '{');
		json_string(item(printer, "stream_name"), pipeline->outliers[i].stream);
		json_string(item(printer, "module_name"), pipeline->outliers[i].module);
		json_string(item(printer, "symptom"), pipeline->outliers[i].symptom);
		json_string(item(printer, "reason"), pipeline->outliers[i].reason);
		leave(printer, '}');
	}
	leave(printer, ']');
}

static void print_pipeline(struct printer *printer, const struct pipeline_summary *pipeline,
			   bool has_stacks)
{
	enter(printer, NULL, '{');
	json_string(item(printer, "pipeline_name"), pipeline->name);
	enter(printer, "module_profiles", '[');
	for (size_t i = 0; i < pipeline->module_count; i++)
		print_module(printer, &pipeline->modules[i], has_stacks);
	leave(printer, ']');
	if (pipeline->overall)
		print_process(printer, "overall_profile", pipeline->overall, has_stacks);
	else
		fputs("null", item(printer, "overall_profile"));
	enter(printer, "gauges", '[');
	for (size_t i = 0; i < pipeline->gauge_count; i++)
		print_gauge(printer, &pipeline->gauges[i]);
	leave(printer, ']');
	if (pipeline->bottleneck) {
		enter(printer, "bottleneck", '{');
		json_string(item(printer, "module_name"), pipeline->bottleneck);
		json_string(item(printer, "reason"), pipeline->reason);
		leave(printer, '}');
	} else {
		fputs("null", item(printer, "bottleneck"));
	}
	print_outliers(printer, pipeline);
	leave(printer, '}');
}

static void print_place(struct printer *printer, const struct finding_place *place)
{
	json_string(item(printer, "pipeline_name"), place->pipeline);
	json_string(item(printer, "module_name"), place->module);
}

static void print_finding(struct printer *printer, const struct report *report,
			  const struct finding *finding)
{
	struct window when = report_finding_window(report, finding);

	enter(printer, NULL, '{');
	json_string(item(printer, "kind"), finding_kind_name(finding->kind));
	json_string(item(printer, "cause"), finding->cause);
	print_place(printer, &finding->place);
	json_string(item(printer, "stream_name"), finding->stream);
	print_time(printer, "from", when.from);
	print_time(printer, "to", when.to);
	enter(printer, "chain", '[');
	for (size_t i = 0; i < finding->chain_length; i++) {
		enter(printer, NULL, '{');
		print_place(printer, &finding->chain[i]);
		leave(printer, '}');
	}
	leave(printer, ']');
	json_string(item(printer, "text"), finding->text);
	json_string(item(printer, "advice"), finding->advice);
	if (finding->gain.fps > 0) {
		enter(printer, "gain", '{');
		print_real(printer, "fps", finding->gain.fps);
		json_string(item(printer, "bottleneck"), finding->gain.bottleneck);
		leave(printer, '}');
	} else if (finding->kind == FINDING_BOTTLENECK) {
		fputs("null", item(printer, "gain"));
	}
	leave(printer, '}');
}

static void print_recording(struct printer *printer, const struct trace_info *info)
{
	char date[REPORT_DATE_SIZE];

	enter(printer, "recording", '{');
	json_string(item(printer, "started"), report_date(date, info, "%Y-%m-%dT%H:%M:%SZ"));
	json_string(item(printer, "host"), *info->host ? info->host : NULL);
	json_string(item(printer, "command"), *info->command ? info->command : NULL);
	if (*info->unfound)
		json_string(item(printer, "never_found"), info->unfound);
	if (*info->trigger)
		json_string(item(printer, "trigger"), info->trigger);
	fputs(info->unfinished ? "false" : "true", item(printer, "finished"));
	print_count(printer, "damaged_bytes", info->damage.bytes);
	leave(printer, '}');
}

int report_json(FILE *out, const struct report *report)
{
	const struct summary *summary = report->summary;
	struct printer printer = { .out = out };

	enter(&printer, NULL, '{');
	print_time(&printer, "duration", report->duration);
	print_time(&printer, "from", report->from);
	print_count(&printer, "events", summary->events);
	print_count(&printer, "lost_events", summary->lost_events);
	print_count(&printer, "probe_gaps", summary->probe_gaps);
	print_count(&printer, "uncounted_gaps", summary->uncounted_gaps);
	print_recording(&printer, report->info);
	enter(&printer, "findings", '[');
	for (size_t i = 0; i < summary->finding_count; i++)
		print_finding(&printer, report, &summary->findings[i]);
	leave(&printer, ']');
	what_if_json(&printer, summary);
	enter(&printer, "pipeline_profiles", '[');
	for (size_t i = 0; i < summary->pipeline_count; i++)
		print_pipeline(&printer, &summary->pipelines[i], summary->outside_stages);
	leave(&printer, ']');
	paths_json(&printer, summary);
	if (report->slow_frames)
		slow_frames_json(&printer, report);
	leave(&printer, '}');
	fputc('\n', out);
	return 0;
}
