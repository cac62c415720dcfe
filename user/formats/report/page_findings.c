// SPDX-License-Identifier: MIT
/* What the page opens with: the recording, its findings, and what the trace lacks. */
#include <stdlib.h>

#include "base/memstream.h"
#include "formats/report/findings_text.h"
#include "formats/report/headline.h"
#include "formats/report/losses.h"
#include "formats/report/page_parts.h"
#include "formats/report/what_if_report.h"

#define FINDING_BYTES (90 << 10)
#define SENTENCE_BYTES (15 << 10)

static void put_warnings(struct page *page)
{
	const struct report *report = page->report;
	char *warnings = NULL, *rest;
	size_t size;
	FILE *memory = memstream_open(&warnings, &size);

	if (memory)
		report_warnings(memory, report->info, report->summary);
	page->out->bytes.failed |= !memory || fclose(memory);
	page_enter(page->out, "warnings", '[');
	for (char *line = warnings ? strtok_r(warnings, "\n", &rest) : NULL; line;
	     line = strtok_r(NULL, "\n", &rest))
		page_text(page->out, NULL, line);
	page_leave(page->out, ']');
	free(warnings);
}

static void put_recording(struct page *page)
{
	const struct report *report = page->report;
	const struct trace_info *info = report->info;
	struct page_buffer *out = page->out;
	char date[REPORT_DATE_SIZE];

	page_text(out, "title", report->title);
	page_text(out, "events", units_count(report->summary->events).text);
	page_integer(out, "from", report->from);
	page_integer(out, "to", report->from + report->duration);
	page_text(out, "duration", units_time((double)report->duration).text);
	page_integer(out, "windowed", report->windowed);
	page_integer(out, "with_streams", report->streams);
	page_text(out, "started", report_date(date, info, "%Y-%m-%d %H:%M:%S UTC"));
	page_text(out, "host", info->host);
	page_text(out, "command", info->command);
	page_text(out, "trigger", info->trigger);
	page_text(out, "emptiness", report->summary->events ? NULL : report_why_empty(report));
	page_text(out, "version", VERSION);
	put_warnings(page);
}

static bool path_passes(const struct path_summary *path, const struct finding_place *place)
{
	for (size_t i = 0; i < path->part_count; i++) {
		const struct stage_label *label = &path->parts[i].label;

		if (label->module && !strcmp(label->module, place->module) &&
		    !strcmp(label->pipeline, place->pipeline))
			return true;
	}
	return false;
}

/*
 * The index of the slowest path through the finding's module, or -1. A path of the finding's own
 * stream is preferred.
 */
static int64_t path_of(const struct summary *summary, const struct finding *finding)
{
	const struct path_summary *best = NULL;
	bool best_is_own = false;

	for (size_t i = 0; finding->place.module && i < summary->path_count; i++) {
		const struct path_summary *path = &summary->paths[i];
		bool is_own = finding->stream && !strcmp(path->stream, finding->stream);

		if (!path_passes(path, &finding->place) || is_own < best_is_own)
			continue;
		if (!best || is_own > best_is_own ||
		    path->figures.latency > best->figures.latency) {
			best = path;
			best_is_own = is_own;
		}
	}
	return best ? best - summary->paths : -1;
}

static void put_finding(struct page *page, const struct excerpt *excerpt)
{
	const struct report *report = page->report;
	const struct finding *finding = &report->summary->findings[excerpt->finding];
	struct window when = report_finding_window(report, finding);
	struct page_buffer *out = page->out;

	page_enter(out, NULL, '{');
	page_text(out, "headline",
		  headline_with_times(report, excerpt->finding, !report->all).text);
	page_text(out, "text", finding->text);
	page_text(out, "advice", finding->advice);
	page_text(out, "kind", finding_kind_name(finding->kind));
	page_text(out, "cause", finding->cause);
	page_text(out, "stream", finding->stream ? page_stream_name(finding->stream) : NULL);
	page_integer(out, "fault", finding_is_fault(finding));
	page_integer(out, "transient", finding_is_transient(report, finding));
	page_integer(out, "from", when.from);
	page_integer(out, "to", when.to);
	page_integer(out, "stage",
		     finding->place.stage == FINDING_NO_STAGE ? -1 : (int64_t)finding->place.stage);
	page_integer(out, "path", path_of(report->summary, finding));
	page_enter(out, "chain", '[');
	for (size_t i = 0; i < finding->chain_length; i++)
		page_integer(out, NULL, finding->chain[i].stage);
	page_leave(out, ']');
	page_leave(out, '}');
}

static void put_findings(struct page *page)
{
	const struct report *report = page->report;
	size_t shown = 0, count = 0;

	for (size_t i = 0; i < report->summary->finding_count; i++)
		count += report_shows_finding(report, i);
	page_enter(page->out, "findings", '[');
	for (; shown < report->excerpt_count; shown++) {
		size_t mark = page_mark(page->out);

		put_finding(page, &report->excerpts[shown]);
		if (!page_keep(page->out, mark))
			break;
	}
	page_leave(page->out, ']');
	page_integer(page->out, "omitted_findings", (int64_t)(count - shown));
}

static void put_what_if(struct page_buffer *out, const struct prediction *prediction)
{
	struct what_if_words words = what_if_words(prediction);

	page_enter(out, "what_if", '{');
	page_text(out, "heading", words.heading);
	page_enter(out, "rows", '[');
	for (const struct what_if_row *row = words.rows; row < words.rows + words.row_count;
	     row++) {
		page_enter(out, NULL, '[');
		page_text(out, NULL, row->label);
		for (size_t i = 0; i < ARRAY_SIZE(row->cells); i++)
			page_text(out, NULL, row->cells[i].text);
		page_leave(out, ']');
	}
	page_leave(out, ']');
	page_enter(out, "sentences", '[');
	for (size_t i = 0; i < words.sentence_count; i++)
		page_text(out, NULL, words.sentences[i]);
	page_leave(out, ']');
	page_leave(out, '}');
}

struct sentences {
	struct page_buffer *out;
	int64_t omitted;
};

static void put_sentence(void *context, const char *sentence)
{
	struct sentences *sentences = context;
	size_t mark = page_mark(sentences->out);

	page_text(sentences->out, NULL, sentence);
	sentences->omitted += !page_keep(sentences->out, mark);
}

static void put_symptoms(struct page *page)
{
	const struct report *report = page->report;
	const struct summary *summary = report->summary;
	struct sentences sentences = { .out = page->out };

	page_allow(page->out, SENTENCE_BYTES);
	page_enter(page->out, "outliers", '[');
	for (size_t i = 0; i < summary->pipeline_count; i++) {
		const struct pipeline_summary *pipeline = &summary->pipelines[i];

		for (size_t j = 0; j < pipeline->outlier_count; j++)
			if (!findings_mention(summary, pipeline, &pipeline->outliers[j]))
				put_sentence(&sentences,
					     headline_of_outlier(&pipeline->outliers[j]).text);
	}
	page_leave(page->out, ']');
	page_allow(page->out, SENTENCE_BYTES);
	page_enter(page->out, "losses", '[');
	page->out->bytes.failed |=
		!!losses_walk(summary, &(struct losses_visitor){ put_sentence, &sentences,
								 report->streams || report->all });
	page_leave(page->out, ']');
	page_integer(page->out, "omitted_symptoms", sentences.omitted);
}

void page_findings(struct page *page)
{
	page_allow(page->out, FINDING_BYTES);
	put_recording(page);
	if (page->report->summary->what_if)
		put_what_if(page->out, page->report->summary->what_if);
	put_findings(page);
	put_symptoms(page);
}
