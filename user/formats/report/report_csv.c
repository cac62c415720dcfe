// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "formats/number.h"
#include "formats/report/figure.h"
#include "formats/report/format.h"
#include "model/cause.h"
#include "model/names.h"

/* A stage, with what every one of its rows repeats. */
struct place {
	const struct pipeline_summary *pipeline;
	const char *module;
	const struct process_summary *process;
};

/* Quoted, on one line, and behind an apostrophe if a spreadsheet could take it for a formula. */
void report_csv_name(FILE *out, const char *name)
{
	char piece[NAMES_MAX_LENGTH + 1];

	if (!name) {
		fputc(',', out);
		return;
	}
	fputs(strspn(name + strspn(name, " "), "=+-@") ? "\"'" : "\"", out);
	while (*name) {
		int length = strcspn(name, "\"");

		snprintf(piece, sizeof(piece), "%.*s", length, name);
		text_print(out, piece);
		name += strlen(piece);
		if (*name == '"') {
			fputs("\"\"", out);
			name++;
		}
	}
	fputs("\",", out);
}

static void print_row(FILE *out, const struct place *place, const char *stream,
		      const struct figures *figures)
{
	const char *bottleneck = place->pipeline->bottleneck;

	report_csv_name(out, place->pipeline->name);
	report_csv_name(out, place->module);
	report_csv_name(out, place->process->name);
	report_csv_name(out, stream);
	for_each_figure(figure) {
		figure_print(out, figure, figures, "");
		fputc(',', out);
	}
	for (int cause = 0; cause < CAUSE_COUNT; cause++) {
		if (!isnan(figure_lost_frames(figures, cause)))
			number_print_count(out, figures->losses[cause].frames);
		fputc(',', out);
		number_print_count(out, figures->losses[cause].packets);
		fputc(',', out);
	}
	report_csv_name(out, place->process->factory);
	report_csv_name(out, place->process->bin);
	fprintf(out, "%s,%d\n", figure_subject(place->process),
		bottleneck && place->module && !strcmp(bottleneck, place->module));
}

static void print_stage(FILE *out, const struct place *place, bool streams)
{
	const struct process_summary *process = place->process;

	print_row(out, place, NULL, &process->figures);
	for (size_t i = 0; streams && i < process->stream_count; i++)
		print_row(out, place, process->streams[i].name, &process->streams[i].figures);
}

static void print_pipeline(FILE *out, const struct pipeline_summary *pipeline, bool streams)
{
	for (size_t i = 0; i < pipeline->module_count; i++) {
		const struct module_summary *module = &pipeline->modules[i];

		for (size_t j = 0; j < module->process_count; j++)
			print_stage(
				out,
				&(struct place){ pipeline, module->name, &module->processes[j] },
				streams);
	}
	if (pipeline->overall)
		print_stage(out, &(struct place){ pipeline, NULL, pipeline->overall }, streams);
}

int report_csv(FILE *out, const struct report *report)
{
	fputs("pipeline_name,module_name,process_name,stream_name,", out);
	for_each_figure(figure)
		fprintf(out, "%s,", figure->name);
	for (int cause = 0; cause < CAUSE_COUNT; cause++)
		fprintf(out, "%s_frames,%s_packets,", cause_words[cause].name,
			cause_words[cause].name);
	fputs("factory,bin,counts,bottleneck\n", out);
	for (size_t i = 0; i < report->summary->pipeline_count; i++)
		print_pipeline(out, &report->summary->pipelines[i], report->streams);
	return 0;
}

static void print_gauge(FILE *out, const char *pipeline, const struct gauge_summary *gauge)
{
	report_csv_name(out, pipeline);
	report_csv_name(out, gauge->name);
	report_csv_name(out, gauge->unit);
	fprintf(out, "%" PRIu64 ",%.13g,%" PRId64 ",%" PRId64 ",%" PRId64 "\n", gauge->samples,
		gauge->mean, gauge->minimum, gauge->maximum, gauge->last);
}

int report_gauge_csv(FILE *out, const struct report *report)
{
	fputs("pipeline_name,gauge_name,unit,samples,mean,minimum,maximum,last\n", out);
	for (size_t i = 0; i < report->summary->pipeline_count; i++) {
		const struct pipeline_summary *pipeline = &report->summary->pipelines[i];

		for (size_t j = 0; j < pipeline->gauge_count; j++)
			print_gauge(out, pipeline->name, &pipeline->gauges[j]);
	}
	return 0;
}
