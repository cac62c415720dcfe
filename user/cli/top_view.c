// SPDX-License-Identifier: MIT
#include "cli/top_view.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/analysis.h"
#include "base/array.h"
#include "base/memstream.h"
#include "base/text.h"
#include "base/units.h"
#include "base/util.h"
#include "formats/report/figure.h"
#include "formats/report/findings_text.h"
#include "formats/report/headline.h"
#include "formats/report/losses.h"
#include "formats/report/rows.h"

#define RECENT_FORMAT "%6s%8s%8s%6s%5s"
#define TOTAL_FORMAT " |%6s%6s%8s%5s"
#define RECENT_COLUMNS 33
#define FIGURE_COLUMNS (RECENT_COLUMNS + 27)
#define MAX_LABEL_COLUMNS 40
#define MAX_OUTLIERS 4
#define MAX_FINDINGS 3

struct painter {
	struct top_view *view;
	int label_columns;
	FILE *out; /* the line that is being made */
	char buffer[4096];
	int result;

	const struct pipeline_summary *recent; /* recent figures of the current pipeline, or NULL */
	const struct process_summary *recent_stage; /* the same for the current stage */
	bool expanded;
};

static void line_end(struct painter *painter, enum line_style style, int stage)
{
	struct top_view *view = painter->view;
	char *text;

	fflush(painter->out);
	text = strndup(painter->buffer, ftell(painter->out));
	rewind(painter->out);
	if (!text || array_reserve(view->lines, view->capacity, view->count + 1)) {
		painter->result = -ENOMEM;
		free(text);
		return;
	}
	view->lines[view->count++] = (struct top_line){ text, style, stage };
}

static struct units_text cell_time(double ms)
{
	return isnan(ms) ? (struct units_text){ "-" } : units_time(ms * NS_PER_MS);
}

static struct units_text cell_rate(double rate)
{
	return isnan(rate) ? (struct units_text){ "-" } : units_number(rate);
}

static struct units_text cell_count(uint64_t count)
{
	return count < 1000 ? units_count(count) : units_number((double)count);
}

static struct units_text cell_drops(const struct figures *total, uint64_t count)
{
	return total->hides_drops ? (struct units_text){ "?" } : cell_count(count);
}

static struct units_text cell_share(double share)
{
	struct units_text cell = { "-" };

	if (!isnan(share))
		snprintf(cell.text, sizeof(cell.text), "%.0f%%", 100 * share);
	return cell;
}

static void print_figures(FILE *out, const struct row *row, const struct figures *recent)
{
	static const struct figures none = { .latency = NAN,
					     .p99_latency = NAN,
					     .utilization = NAN };
	struct figures total = figures_shown(row->figures), last = figures_shown(recent ?: &none);
	bool works = !row->is_queue && !row->is_overall && !(row->flags & STAGE_LOAD);

	fprintf(out, RECENT_FORMAT TOTAL_FORMAT, last.completed ? cell_rate(last.fps).text : "0",
		cell_time(last.latency).text, cell_time(last.p99_latency).text,
		cell_drops(&total, last.dropped).text,
		works ? cell_share(last.utilization).text : "", cell_count(total.completed).text,
		cell_drops(&total, total.dropped).text, cell_time(total.p99_latency).text,
		cell_count(total.ongoing).text);
}

static const struct process_summary *stage_find(const struct pipeline_summary *pipeline,
						uint32_t stage, const char **module_name)
{
	if (pipeline->overall && pipeline->overall->stage == stage)
		return pipeline->overall;
	for (size_t i = 0; i < pipeline->module_count; i++) {
		const struct module_summary *module = &pipeline->modules[i];

		for (size_t j = 0; j < module->process_count; j++) {
			if (module->processes[j].stage != stage)
				continue;
			*module_name = module->name;
			return &module->processes[j];
		}
	}
	return NULL;
}

static const struct figures *stream_find(const struct process_summary *stage, const char *name)
{
	for (size_t i = 0; stage && i < stage->stream_count; i++)
		if (stage->streams[i].name == name)
			return &stage->streams[i].figures;
	return NULL;
}

static void print_label(struct painter *painter, const char *mark, const char *label)
{
	int room = painter->label_columns - fprintf(painter->out, "%s", mark);

	fprintf(painter->out, "%*s", room - text_print_fitted(painter->out, label, room), "");
}

static void paint_stream(struct painter *painter, const struct row *row)
{
	const struct stream_summary *stream =
		container_of(row->figures, struct stream_summary, figures);
	const struct figures *recent = stream_find(painter->recent_stage, stream->name);

	print_label(painter, "    ", row->label);
	print_figures(painter->out, row, recent);
	line_end(painter, recent && recent->dropped ? LINE_CAUTION : LINE_PLAIN, TOP_NO_STAGE);
}

static void paint_stage(struct painter *painter, const struct row *row)
{
	uint32_t stage = container_of(row->figures, struct process_summary, figures)->stage;
	const char *module = NULL,
		   *bottleneck = painter->recent ? painter->recent->bottleneck : NULL;
	const struct figures *recent;
	bool at_fault;

	painter->recent_stage =
		painter->recent ? stage_find(painter->recent, stage, &module) : NULL;
	painter->expanded = painter->view->all_streams != painter->view->toggled[stage];
	recent = painter->recent_stage ? &painter->recent_stage->figures : NULL;
	at_fault = bottleneck && module && !strcmp(bottleneck, module) && !row->is_queue &&
		   !(row->flags & STAGE_LOAD);
	print_label(painter, at_fault ? "> " : "  ", row->label);
	print_figures(painter->out, row, recent);
	line_end(painter,
		 at_fault		   ? LINE_ALARM :
		 recent && recent->dropped ? LINE_CAUTION :
					     LINE_PLAIN,
		 (int)stage);
}

static void paint_row(void *context, const struct row *row)
{
	struct painter *painter = context;

	if (!row->is_stream)
		paint_stage(painter, row);
	else if (painter->expanded)
		paint_stream(painter, row);
}

static void paint_gauges(struct painter *painter, const struct pipeline_summary *pipeline)
{
	for (size_t i = 0; i < pipeline->gauge_count; i++) {
		const struct gauge_summary *gauge = &pipeline->gauges[i];

		print_label(painter, "  ", gauge->name);
		fprintf(painter->out, "%14s ",
			gauge->last < 0 ? units_number((double)gauge->last).text :
					  units_count(gauge->last).text);
		text_print_fitted(painter->out, gauge->unit, RECENT_COLUMNS - 15);
		line_end(painter, LINE_PLAIN, TOP_NO_STAGE);
	}
}

static void paint_pipeline(struct painter *painter, const struct pipeline_summary *pipeline,
			   const struct summary *recent)
{
	painter->recent = NULL;
	for (size_t i = 0; i < recent->pipeline_count; i++)
		if (!strcmp(recent->pipelines[i].name, pipeline->name))
			painter->recent = &recent->pipelines[i];
	text_print_fitted(painter->out, pipeline->name, painter->view->columns);
	line_end(painter, LINE_HEADING, TOP_NO_STAGE);
	rows_walk(pipeline,
		  &(struct row_visitor){
			  .visit = paint_row, .context = painter, .streams = true, .flat = true });
	if (painter->recent)
		paint_gauges(painter, painter->recent);
}

static void paint_paragraph(struct painter *painter, const char *text)
{
	char *wrapped = NULL, *rest, *line;
	size_t size;
	FILE *out;

	out = memstream_open(&wrapped, &size);
	if (!out)
		return;
	fputs("  ", out);
	text_print_wrapped(out, text, 2, 2, painter->view->columns);
	fclose(out);
	for (rest = wrapped; (line = strsep(&rest, "\n")) && *line;
	     line_end(painter, LINE_PLAIN, TOP_NO_STAGE))
		fputs(line, painter->out);
	free(wrapped);
}

/* The first finding is shown with its explanation, and the next few with only their headline. */
static void paint_findings(struct painter *painter, const struct summary *summary)
{
	for (size_t i = 0, count = 0; i < summary->finding_count && count < MAX_FINDINGS; i++) {
		const struct finding *finding = &summary->findings[i];

		if (finding->like != i)
			continue;
		text_print_fitted(painter->out, headline_of(summary, i, true).text,
				  painter->view->columns);
		line_end(painter, finding_is_fault(finding) ? LINE_ALARM : LINE_PLAIN,
			 TOP_NO_STAGE);
		if (!count++)
			paint_paragraph(painter, finding->text);
	}
}

static void paint_head(struct painter *painter, const struct session *session,
		       const struct summary *latest, int64_t from)
{
	char recent[RECENT_COLUMNS + 8];

	if (session->recording)
		fprintf(painter->out, "stagetrace: %s, %s events, %s lost",
			units_time((double)(session->pass_at - session->info.start.monotonic)).text,
			units_count(session->events).text, units_count(session->lost_events).text);
	else
		fprintf(painter->out, "stagetrace: starting in %s",
			units_time((double)(session->begin_at - session->pass_at)).text);
	line_end(painter, session->lost_events ? LINE_CAUTION : LINE_PLAIN, TOP_NO_STAGE);
	if (latest->pipeline_count)
		paint_findings(painter, latest);
	snprintf(recent, sizeof(recent), "   Last %s",
		 units_time((double)MAX(session->released - from, 0)).text);
	fprintf(painter->out, "%*s%-*s | Total", painter->label_columns, "", RECENT_COLUMNS,
		recent);
	line_end(painter, LINE_HEADING, TOP_NO_STAGE);
	fprintf(painter->out, "%-*s" RECENT_FORMAT TOTAL_FORMAT, painter->label_columns, "Stage",
		"fps", "Mean", "p99", "Drops", "Busy", "Done", "Drops", "p99", "Open");
	line_end(painter, LINE_HEADING, TOP_NO_STAGE);
}

/* List the streams that stand out. With many cameras, their own rows may be off the screen. */
static void paint_outliers(struct painter *painter, const struct summary *summary,
			   const struct pipeline_summary *pipeline)
{
	for (size_t i = 0; i < MIN(pipeline->outlier_count, MAX_OUTLIERS); i++) {
		const struct outlier *outlier = &pipeline->outliers[i];
		char line[2 * NAMES_MAX_LENGTH + sizeof(outlier->reason) + sizeof(" at : ")];

		if (findings_mention(summary, pipeline, outlier))
			continue;
		snprintf(line, sizeof(line), "%s at %s: %s", outlier->stream, outlier->module,
			 outlier->reason);
		text_print_fitted(painter->out, line, painter->view->columns);
		line_end(painter, LINE_CAUTION, TOP_NO_STAGE);
	}
}

static void paint_loss(void *context, const char *sentence)
{
	struct painter *painter = context;

	text_print_fitted(painter->out, sentence, painter->view->columns);
	line_end(painter, LINE_CAUTION, TOP_NO_STAGE);
}

static void paint(struct painter *painter, const struct session *session,
		  const struct summary *total, const struct summary *recent, int64_t from)
{
	struct top_view *view = painter->view;
	size_t rows_end;

	paint_head(painter, session, recent, from);
	view->head_count = view->count;
	for (size_t i = 0; i < total->pipeline_count; i++)
		if (total->pipelines[i].module_count || total->pipelines[i].overall)
			paint_pipeline(painter, &total->pipelines[i], recent);
	for (size_t i = 0; i < total->pipeline_count; i++)
		if (!total->pipelines[i].module_count && !total->pipelines[i].overall)
			paint_pipeline(painter, &total->pipelines[i], recent);
	if (!total->pipeline_count) {
		fputs("  No frames yet.", painter->out);
		line_end(painter, LINE_PLAIN, TOP_NO_STAGE);
	}
	rows_end = view->count;
	for (size_t i = 0; i < recent->pipeline_count; i++)
		paint_outliers(painter, recent, &recent->pipelines[i]);
	if (losses_walk(recent,
			&(struct losses_visitor){ .visit = paint_loss, .context = painter }))
		painter->result = -ENOMEM;
	view->foot_count = view->count - rows_end;
}

static void top_view_clear(struct top_view *view)
{
	while (view->count)
		free(view->lines[--view->count].text);
	view->head_count = view->foot_count = 0;
}

int top_view_fill(struct top_view *view, const struct session *session)
{
	struct painter painter = { .view = view,
				   .label_columns =
					   MIN(view->columns - FIGURE_COLUMNS, MAX_LABEL_COLUMNS) };
	struct summary total = { 0 }, recent = { 0 };
	int64_t from = 0;
	const struct profile *latest = recent_profile(&session->live.recent, &from);

	top_view_clear(view);
	painter.out = fmemopen(painter.buffer, sizeof(painter.buffer), "w");
	if (!painter.out)
		return -ENOMEM;
	painter.result = analysis_summarize(session->live.profile, &total);
	if (!painter.result && latest)
		painter.result = analysis_summarize(latest, &recent);
	if (!painter.result)
		paint(&painter, session, &total, &recent, from);
	summary_release(&total);
	summary_release(&recent);
	fclose(painter.out);
	return painter.result;
}

void top_view_release(struct top_view *view)
{
	top_view_clear(view);
	free(view->lines);
}
