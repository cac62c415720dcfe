// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "formats/report/figure.h"
#include "formats/report/grid.h"
#include "formats/report/path_report.h"
#include "formats/report/rows.h"

#define LABEL_COLUMNS 48
#define LABEL_SIZE (3 * NAMES_MAX_LENGTH + 8)
/* No more than 20 parts can each be over SMALL_PART. */
#define LIST_SIZE (21 * (LABEL_SIZE + 48))
#define MAX_ROWS 6
/* Fewer like paths than this each keep their row. */
#define MIN_FOLDED 3
/* Those whose mean is this many times that of their likes stay apart from the rest. */
#define SLOW_RATIO 2
/* With more paths than this, a path's parts share a line. */
#define MAX_TABULATED 4
/* Unless every row was asked for, parts under this share of the mean are summed up. */
#define SMALL_PART 0.05

const char *path_remark(char remark[PATH_REMARK_SIZE], const struct path_summary *path)
{
	char clocks[160] = "";

	if (path->crosses_boards && isnan(path->clock_error))
		snprintf(clocks, sizeof(clocks),
			 " It ends on another board, and is off by as much as the two clocks "
			 "differ, which is not known.");
	else if (path->crosses_boards)
		snprintf(clocks, sizeof(clocks),
			 " It ends on another board, whose clock may put it off by up to %s.",
			 units_time(path->clock_error * NS_PER_MS).text);
	snprintf(remark, PATH_REMARK_SIZE, "%s%s%s%s",
		 path->open_start ?
			 " The trace does not show where its frames come from, so the time before "
			 "it is not known." :
			 "",
		 path->open_end ? " Its frames go on, but nothing in the trace shows where." : "",
		 clocks,
		 figures_are_mostly_untimed(&path->figures) ?
			 " Under half of its frames could be followed all the way." :
			 "");
	if (*remark)
		memmove(remark, remark + 1, strlen(remark));
	return remark;
}

/* A path, or several like ones that share a row. */
struct path_row {
	struct path_summary sum; /* it owns its parts */
	size_t others;
};

static struct units_text signed_time(double ms)
{
	struct units_text text;

	snprintf(text.text, sizeof(text.text), "%s%.30s", ms < 0 ? "-" : "",
		 isnan(ms) ? "-" : units_time(fabs(ms) * NS_PER_MS).text);
	return text;
}

static bool spans_pipelines(const struct path_summary *path)
{
	return strcmp(path->from.pipeline, path->to.pipeline) != 0;
}

/* A path that never leaves one bin would have nothing left to show. */
static bool folds_bins(const struct report *report, const struct path_summary *path)
{
	return !report->all && (!path->from.bin || !path->to.bin || spans_pipelines(path) ||
				strcmp(path->from.bin, path->to.bin) != 0);
}

/* With @bins, a stage that a bin made for itself goes by the bin's name, as in the tables. */
static const char *stage_text(char text[LABEL_SIZE], const struct stage_label *label,
			      bool with_pipeline, bool bins)
{
	int length = with_pipeline ? sprintf(text, "%s/", label->pipeline) : 0;

	if (label->bin && bins)
		snprintf(text + length, LABEL_SIZE - length, "[%s]", label->bin);
	else
		rows_label(text + length, LABEL_SIZE - length, label->module, label->process);
	return text;
}

static void print_figures(FILE *out, const struct path_row *row, bool with_pipelines, bool bins)
{
	const struct path_summary *path = &row->sum;
	struct figures shown = figures_shown(&path->figures);
	char label[3 * LABEL_SIZE], from[LABEL_SIZE], to[LABEL_SIZE], others[24] = "";

	if (row->others)
		snprintf(others, sizeof(others), " +%zu", row->others);
	snprintf(label, sizeof(label), "%s%s: %s -> %s", *path->stream ? path->stream : "(unnamed)",
		 others, stage_text(from, &path->from, with_pipelines, bins),
		 stage_text(to, &path->to, with_pipelines && spans_pipelines(path), bins));
	fputs("  ", out);
	if (text_width(label) > LABEL_COLUMNS) {
		text_print_fitted(out, label, REPORT_COLUMNS - 2);
		fprintf(out, "\n%*s", LABEL_COLUMNS + 2, "");
	} else {
		fprintf(out, "%*s", LABEL_COLUMNS - text_print_fitted(out, label, LABEL_COLUMNS),
			"");
	}
	fprintf(out, "%10s", units_count(shown.completed).text);
	fprintf(out, "%9s", shown.hides_drops ? "?" : units_count(shown.dropped).text);
	fprintf(out, "%9s%9s%9s\n", signed_time(shown.latency).text,
		signed_time(shown.p99_latency).text, signed_time(shown.maximum_latency).text);
}

/* With a @list, the part is added to that, and not printed. */
static void print_part(FILE *out, char *list, const char *label, double latency, double whole)
{
	size_t used = list ? strlen(list) : 0;

	if (list) {
		snprintf(list + used, LIST_SIZE - used, "%s%s %s", used ? ", " : "", label,
			 signed_time(latency).text);
		return;
	}
	fputs("    ", out);
	fprintf(out, "%*s", LABEL_COLUMNS + 17 - text_print_fitted(out, label, LABEL_COLUMNS + 17),
		"");
	fprintf(out, "%9s", signed_time(latency).text);
	if (whole > 0 && latency >= 0 && latency <= whole)
		fprintf(out, "%8.0f%%", 100 * latency / whole);
	fputc('\n', out);
}

/* How many parts from @first on share a line, and their @latency. Those of one bin do. */
static size_t line_length(const struct path_summary *path, size_t first, bool bins, double *latency)
{
	const struct stage_label *label = &path->parts[first].label;
	size_t past = first + 1;

	*latency = path->parts[first].latency;
	for (; bins && label->bin && past < path->part_count; past++) {
		const struct stage_label *next = path_part_stage(&path->parts[past]);

		if (!next->bin || strcmp(next->bin, label->bin) != 0 ||
		    strcmp(next->pipeline, label->pipeline) != 0)
			break;
		*latency += path->parts[past].latency;
	}
	return past - first;
}

static void print_parts(FILE *out, const struct path_summary *path, bool all, bool bins, bool brief)
{
	char text[LIST_SIZE] = "", *list = brief ? text : NULL;
	double whole = path->figures.latency, rest = 0, latency;
	char label[LABEL_SIZE + 16], stage[LABEL_SIZE];
	size_t small = 0;

	for (size_t i = 0; i < path->part_count;) {
		i += line_length(path, i, bins, &latency);
		small += fabs(latency) < whole * SMALL_PART;
	}
	for (size_t i = 0; i < path->part_count;) {
		const struct path_part *part = &path->parts[i];

		i += line_length(path, i, bins, &latency);
		if (!all && small > 1 && fabs(latency) < whole * SMALL_PART) {
			rest += latency;
			continue;
		}
		snprintf(label, sizeof(label), part->label.module ? "%s" : "(before %s)",
			 stage_text(stage, path_part_stage(part), spans_pipelines(path), bins));
		print_part(out, list, label, latency, whole);
	}
	if (fabs(rest) > whole / 200)
		print_part(out, list, "(the rest)", rest, whole);
	if (*text)
		text_print_wrapped(out, text, fprintf(out, "    "), 4, REPORT_COLUMNS);
}

static bool is_brief(const struct report *report)
{
	return !report->all && !report->streams && !report->partial &&
	       report->summary->path_count > MAX_TABULATED;
}

/* Whether a brief report says the same of every path, and so only once. */
static bool shares_remark(const struct report *report)
{
	const struct summary *summary = report->summary;
	char first[PATH_REMARK_SIZE], other[PATH_REMARK_SIZE];

	path_remark(first, summary->paths);
	for (size_t i = 1; is_brief(report) && i < summary->path_count; i++)
		if (strcmp(first, path_remark(other, &summary->paths[i])) != 0)
			return false;
	return is_brief(report);
}

static void print_row(FILE *out, const struct report *report, const struct path_row *row)
{
	char remark[PATH_REMARK_SIZE];

	print_figures(out, row,
		      spans_pipelines(&row->sum) ||
			      (report->summary->pipeline_count > 1 && !row->others),
		      folds_bins(report, &row->sum));
	if (!figures_are_mostly_untimed(&row->sum.figures))
		print_parts(out, &row->sum, report->all, folds_bins(report, &row->sum),
			    is_brief(report));
	if (*path_remark(remark, &row->sum) && !shares_remark(report))
		text_print_wrapped(out, remark, fprintf(out, "    "), 4, REPORT_COLUMNS);
}

/* They go through stages that do the same jobs, and the same is to be said of them. */
static bool are_alike(const struct path_summary *a, const struct path_summary *b)
{
	return a->from.place == b->from.place && a->to.place == b->to.place &&
	       a->open_start == b->open_start && a->open_end == b->open_end && !a->crosses_boards &&
	       !b->crosses_boards && !figures_are_mostly_untimed(&a->figures) &&
	       !figures_are_mostly_untimed(&b->figures);
}

static bool parts_match(const struct path_part *a, const struct path_part *b)
{
	return !a->label.module == !b->label.module &&
	       path_part_stage(a)->place == path_part_stage(b)->place;
}

/* @sum has room for the parts of @path too. */
static void row_add(struct path_row *row, const struct path_summary *path)
{
	struct path_summary *sum = &row->sum;
	const struct figures *figures = &path->figures;
	double share = (double)figures->timed / (double)(figures->timed + sum->figures.timed);
	size_t next = 0;

	for (size_t i = 0; i < sum->part_count; i++)
		sum->parts[i].latency *= 1 - share;
	/* From the sink back, so that time between stages is never left without its stage. */
	for (size_t i = path->part_count; i--;) {
		size_t past = sum->part_count - next, found = past;

		while (found && !parts_match(&sum->parts[found - 1], &path->parts[i]))
			found--;
		if (!found) {
			/* A stage goes ahead of the time that leads to the next one. */
			past -= past && path->parts[i].label.module &&
				!sum->parts[past - 1].label.module;
			memmove(sum->parts + past + 1, sum->parts + past,
				(sum->part_count++ - past) * sizeof(*sum->parts));
			sum->parts[past] = (struct path_part){ .label = path->parts[i].label };
			found = past + 1;
		}
		sum->parts[found - 1].latency += path->parts[i].latency * share;
		next = sum->part_count - (found - 1);
	}
	sum->figures.latency += (figures->latency - sum->figures.latency) * share;
	sum->figures.p99_latency = fmax(sum->figures.p99_latency, figures->p99_latency);
	sum->figures.maximum_latency = fmax(sum->figures.maximum_latency, figures->maximum_latency);
	sum->figures.completed += figures->completed;
	sum->figures.timed += figures->timed;
	sum->figures.dropped += figures->dropped;
	sum->figures.hides_drops |= figures->hides_drops;
	row->others++;
}

static int by_latency(const void *left, const void *right)
{
	const struct path_summary *a = *(const struct path_summary *const *)left;
	const struct path_summary *b = *(const struct path_summary *const *)right;

	return COMPARE(a->figures.latency, b->figures.latency);
}

/* Put into @likes the paths from @first on that share its row, if there are enough. */
static size_t likes_find(const struct summary *summary, size_t first, const bool *shown,
			 const struct path_summary **likes)
{
	const struct path_summary *path = &summary->paths[first];
	size_t count = 0, kept = 0;
	double usual;

	for (size_t i = 0; i < summary->path_count; i++)
		if (are_alike(path, &summary->paths[i]))
			likes[count++] = &summary->paths[i];
	if (count < MIN_FOLDED)
		return 0;
	qsort(likes, count, sizeof(*likes), by_latency);
	usual = likes[count / 2]->figures.latency;
	for (size_t i = 0; i < count; i++) {
		bool fits = (likes[i]->figures.latency > usual * SLOW_RATIO) ==
			    (path->figures.latency > usual * SLOW_RATIO);

		if (likes[i] != path && fits && !shown[likes[i] - summary->paths])
			likes[kept++] = likes[i];
	}
	return kept + 1 < MIN_FOLDED ? 0 : kept;
}

/* Gives the number of the paths that shared the row, beside the @first. */
static size_t print_folded(FILE *out, const struct report *report, size_t first, bool *shown,
			   const struct path_summary **likes)
{
	const struct summary *summary = report->summary;
	struct path_row row = { .sum = summary->paths[first] };
	size_t count = likes ? likes_find(summary, first, shown, likes) : 0;
	size_t room = row.sum.part_count + 1;
	struct path_part *parts;

	for (size_t i = 0; i < count; i++)
		room += likes[i]->part_count;
	parts = count ? calloc(room, sizeof(*parts)) : NULL;
	if (parts)
		row.sum.parts = memcpy(parts, row.sum.parts, row.sum.part_count * sizeof(*parts));
	for (size_t i = 0; parts && i < count; i++) {
		row_add(&row, likes[i]);
		shown[likes[i] - summary->paths] = true;
	}
	print_row(out, report, &row);
	free(parts);
	return row.others;
}

static void print_paths(FILE *out, const struct report *report)
{
	const struct summary *summary = report->summary;
	bool unfolded = report->all || report->streams || report->partial;
	bool *shown = unfolded ? NULL : calloc(summary->path_count, sizeof(*shown));
	const struct path_summary **likes =
		shown ? calloc(summary->path_count, sizeof(*likes)) : NULL;
	char remark[PATH_REMARK_SIZE];
	size_t rows = 0, left = summary->path_count;

	fprintf(out, "\n%s%-*s%10s%9s%9s%9s%9s%s\n", report->colour ? STYLE_BOLD : "",
		LABEL_COLUMNS + 2, "Paths, from source to final sink", "Frames", "Dropped", "Mean",
		"p99", "Max", report->colour ? STYLE_PLAIN : "");
	for (size_t i = 0; i < summary->path_count && (unfolded || rows < MAX_ROWS); i++) {
		if (shown && shown[i])
			continue;
		left -= 1 + print_folded(out, report, i, shown, likes);
		if (shown)
			shown[i] = true;
		rows++;
	}
	if (shares_remark(report) && *path_remark(remark, summary->paths))
		text_print_wrapped(out, remark, fprintf(out, "  Of each: "), 4, REPORT_COLUMNS);
	if (left)
		fprintf(out, "  And %zu more, which --all shows.\n", left);
	else if (rows < summary->path_count)
		fputs("  STREAM +N: it and N like it, which --all shows. The p99 and the maximum are the worst.\n",
		      out);
	free(likes);
	free(shown);
}

void paths_text(FILE *out, const struct report *report)
{
	if (report->summary->path_count)
		print_paths(out, report);
}
