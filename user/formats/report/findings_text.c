// SPDX-License-Identifier: MIT
#include "formats/report/findings_text.h"

#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "formats/report/grid.h"
#include "formats/report/headline.h"
#include "formats/report/losses.h"

/* Limits that apply without --all. Findings past MAX_EXPLAINED get only their headline. */
#define MAX_EXPLAINED 2
#define MAX_FINDINGS 6
#define MAX_OUTLIERS 4

static void print_styled(FILE *out, const struct report *report, const char *style,
			 const char *text)
{
	fputs(report->colour ? style : "", out);
	text_print_wrapped(out, text, 0, 4, REPORT_COLUMNS);
	fputs(report->colour ? STYLE_PLAIN : "", out);
}

static void print_indented(FILE *out, const char *prefix, const char *text, int indent)
{
	if (*text)
		text_print_wrapped(out, text, fprintf(out, "  %s", prefix), indent, REPORT_COLUMNS);
}

static void print_findings(FILE *out, const struct report *report)
{
	const struct summary *summary = report->summary;
	size_t count = 0;

	for (size_t i = 0; i < summary->finding_count; i++) {
		const struct finding *finding = &summary->findings[i];

		if (!report_shows_finding(report, i) || (!report->all && ++count > MAX_FINDINGS))
			continue;
		if (count <= MAX_EXPLAINED + 1)
			fputc('\n', out);
		print_styled(out, report, finding_is_fault(finding) ? STYLE_ALARM : STYLE_BOLD,
			     headline_with_times(report, i, !report->all).text);
		if (count > MAX_EXPLAINED)
			continue;
		print_indented(out, "", finding->text, 2);
		print_indented(out, "Advice: ", finding->advice, 2);
	}
	if (count > MAX_EXPLAINED)
		fprintf(out, "'stagetrace report --all' explains all %s findings.\n",
			units_count(summary->finding_count).text);
}

bool findings_mention(const struct summary *summary, const struct pipeline_summary *pipeline,
		      const struct outlier *outlier)
{
	for (size_t i = 0; i < summary->finding_count; i++) {
		const struct finding *finding = &summary->findings[i];

		if (!finding_is_fault(finding) || !finding->place.module ||
		    strcmp(finding->place.pipeline, pipeline->name) != 0)
			continue;
		if (finding->stream ? !strcmp(finding->stream, outlier->stream) :
				      !strcmp(finding->place.module, outlier->module))
			return true;
	}
	return false;
}

static void print_outliers(FILE *out, const struct report *report)
{
	const struct summary *summary = report->summary;
	size_t count = 0;

	for (size_t i = 0; i < summary->pipeline_count; i++) {
		const struct pipeline_summary *pipeline = &summary->pipelines[i];

		for (size_t j = 0; j < pipeline->outlier_count; j++) {
			const struct outlier *outlier = &pipeline->outliers[j];

			if (findings_mention(summary, pipeline, outlier) ||
			    (++count > MAX_OUTLIERS && !report->all))
				continue;
			if (count == 1) {
				fputc('\n', out);
				print_styled(out, report, STYLE_CAUTION, "Streams that stand out");
			}
			print_indented(out, "", headline_of_outlier(outlier).text, 4);
		}
	}
	if (count > MAX_OUTLIERS && !report->all)
		fprintf(out, "  And %zu more, which --all shows.\n", count - MAX_OUTLIERS);
}

struct loss_printer {
	FILE *out;
	const struct report *report;
	bool started;
};

static void print_loss(void *context, const char *sentence)
{
	struct loss_printer *printer = context;

	if (!printer->started) {
		fputc('\n', printer->out);
		print_styled(printer->out, printer->report, STYLE_CAUTION, "Why frames were lost");
	}
	printer->started = true;
	print_indented(printer->out, "", sentence, 4);
}

void findings_text(FILE *out, const struct report *report)
{
	struct loss_printer printer = { .out = out, .report = report };
	struct losses_visitor visitor = { print_loss, &printer, report->streams || report->all };

	print_findings(out, report);
	print_outliers(out, report);
	if (losses_walk(report->summary, &visitor))
		fputs("\nThe losses could not be added up: out of memory.\n", out);
}
