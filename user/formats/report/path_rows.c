// SPDX-License-Identifier: MIT
#include "formats/report/path_rows.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "formats/report/rows.h"

/* Similar paths share a row only if there are at least this many. */
#define MIN_FOLDED 3
/*
 * A path whose mean is over this many times the median of similar ones is not folded with the rest.
 */
#define SLOW_RATIO 2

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

struct units_text path_time(double ms)
{
	struct units_text text;

	snprintf(text.text, sizeof(text.text), "%s%.30s", ms < 0 ? "-" : "",
		 isnan(ms) ? "-" : units_time(fabs(ms) * NS_PER_MS).text);
	return text;
}

struct units_text path_share(double latency, double whole)
{
	struct units_text text = { "" };

	if (whole > 0 && latency >= 0 && latency <= whole)
		snprintf(text.text, sizeof(text.text), "%.0f%%", 100 * latency / whole);
	return text;
}

static bool spans_pipelines(const struct path_summary *path)
{
	return strcmp(path->from.pipeline, path->to.pipeline) != 0;
}

/*
 * Whether to show each bin as one part. Not for a path within one bin, which would have only one.
 */
static bool folds_bins(const struct report *report, const struct path_summary *path)
{
	return !report->all && (!path->from.bin || !path->to.bin || spans_pipelines(path) ||
				strcmp(path->from.bin, path->to.bin) != 0);
}

/* With @bins, a stage that a bin made for itself goes by the bin's name, as in the tables. */
static const char *stage_text(char text[PATH_LABEL_SIZE], const struct stage_label *label,
			      bool with_pipeline, bool bins)
{
	int length = with_pipeline ? sprintf(text, "%s/", label->pipeline) : 0;

	if (label->bin && bins)
		snprintf(text + length, PATH_LABEL_SIZE - length, "[%s]", label->bin);
	else
		rows_label(text + length, PATH_LABEL_SIZE - length, label->module, label->process);
	return text;
}

/*
 * Returns how many parts from @first on share a line, and sets their total @latency. With @bins,
 * consecutive parts in the same bin share one.
 */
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

bool path_row_next_line(const struct path_row *row, size_t *position, struct path_line *line)
{
	const struct path_summary *path = &row->sum;
	char stage[PATH_LABEL_SIZE];

	if (*position >= path->part_count)
		return false;
	line->part = &path->parts[*position];
	*position += line_length(path, *position, row->folds_bins, &line->latency);
	snprintf(line->label, sizeof(line->label), line->part->label.module ? "%s" : "(before %s)",
		 stage_text(stage, path_part_stage(line->part), spans_pipelines(path),
			    row->folds_bins));
	return true;
}

static void row_describe(struct path_row *row, const struct report *report)
{
	const struct path_summary *path = &row->sum;
	struct figures shown = figures_shown(&path->figures);
	char from[PATH_LABEL_SIZE], to[PATH_LABEL_SIZE], others[24] = "";
	bool with_pipeline =
		spans_pipelines(path) || (report->summary->pipeline_count > 1 && !row->others);

	row->folds_bins = folds_bins(report, path);
	if (row->others)
		snprintf(others, sizeof(others), " +%zu", row->others);
	snprintf(row->label, sizeof(row->label), "%s%s: %s -> %s",
		 *path->stream ? path->stream : "(unnamed)", others,
		 stage_text(from, &path->from, with_pipeline, row->folds_bins),
		 stage_text(to, &path->to, spans_pipelines(path), row->folds_bins));
	row->cells[0] = units_count(shown.completed);
	row->cells[1] = shown.hides_drops ? (struct units_text){ "?" } : units_count(shown.dropped);
	row->cells[2] = path_time(shown.latency);
	row->cells[3] = path_time(shown.p99_latency);
	row->cells[4] = path_time(shown.maximum_latency);
}

/* Whether two paths may share a row: their ends do the same jobs, and they have the same remark. */
static bool are_alike(const struct path_summary *a, const struct path_summary *b)
{
	return a->from.place == b->from.place && a->to.place == b->to.place &&
	       a->open_start == b->open_start && a->open_end == b->open_end && !a->crosses_boards &&
	       !b->crosses_boards && a->figures.timed && b->figures.timed &&
	       !figures_are_mostly_untimed(&a->figures) && !figures_are_mostly_untimed(&b->figures);
}

static bool parts_match(const struct path_part *a, const struct path_part *b)
{
	return !a->label.module == !b->label.module &&
	       path_part_stage(a)->place == path_part_stage(b)->place;
}

/* Add @path to the row's weighted means and totals. row->sum.parts has room for its parts too. */
static void row_add(struct path_row *row, const struct path_summary *path)
{
	struct path_summary *sum = &row->sum;
	const struct figures *figures = &path->figures;
	double share = (double)figures->timed / (double)(figures->timed + sum->figures.timed);
	size_t next = 0;

	for (size_t i = 0; i < sum->part_count; i++)
		sum->parts[i].latency *= 1 - share;
	/*
	 * Match the parts from the sink backwards, so that the time before a stage is always
	 * directly followed by that stage.
	 */
	for (size_t i = path->part_count; i--;) {
		size_t past = sum->part_count - next, found = past;

		while (found && !parts_match(&sum->parts[found - 1], &path->parts[i]))
			found--;
		if (!found) {
			/* Insert a new stage before the time that leads up to the next one. */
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

/*
 * Fill @similar with the paths that are to share a row with the path @first, and return their
 * number. That is zero if there are too few to fold.
 */
static size_t similar_find(const struct summary *summary, size_t first, const bool *shown,
			   const struct path_summary **similar)
{
	const struct path_summary *path = &summary->paths[first];
	size_t count = 0, kept = 0;
	double usual;

	for (size_t i = 0; i < summary->path_count; i++)
		if (are_alike(path, &summary->paths[i]))
			similar[count++] = &summary->paths[i];
	if (count < MIN_FOLDED)
		return 0;
	qsort(similar, count, sizeof(*similar), by_latency);
	usual = similar[count / 2]->figures.latency;
	for (size_t i = 0; i < count; i++) {
		bool fits = (similar[i]->figures.latency > usual * SLOW_RATIO) ==
			    (path->figures.latency > usual * SLOW_RATIO);

		if (similar[i] != path && fits && !shown[similar[i] - summary->paths])
			similar[kept++] = similar[i];
	}
	return kept + 1 < MIN_FOLDED ? 0 : kept;
}

/*
 * Add the similar paths to @row, and mark them in @shown. Returns the row's new array of parts, for
 * the caller to free, or NULL if nothing was folded.
 */
static struct path_part *row_fold(struct path_row *row, const struct summary *summary, bool *shown,
				  const struct path_summary **similar)
{
	size_t count = similar_find(summary, row->first, shown, similar);
	size_t room = row->sum.part_count + 1;
	struct path_part *parts;

	shown[row->first] = true;
	for (size_t i = 0; i < count; i++)
		room += similar[i]->part_count;
	parts = count ? calloc(room, sizeof(*parts)) : NULL;
	if (parts)
		row->sum.parts =
			memcpy(parts, row->sum.parts, row->sum.part_count * sizeof(*parts));
	for (size_t i = 0; parts && i < count; i++) {
		row_add(row, similar[i]);
		shown[similar[i] - summary->paths] = true;
	}
	return parts;
}

void path_rows_walk(const struct report *report,
		    bool (*visit)(void *context, const struct path_row *row), void *context)
{
	const struct summary *summary = report->summary;
	bool *shown =
		report_is_folded(report) ? calloc(summary->path_count + 1, sizeof(*shown)) : NULL;
	const struct path_summary **similar =
		shown ? calloc(summary->path_count + 1, sizeof(*similar)) : NULL;
	bool goes_on = true;

	for (size_t i = 0; i < summary->path_count && goes_on; i++) {
		struct path_row row = { .sum = summary->paths[i], .first = i };
		struct path_part *parts;

		if (shown && shown[i])
			continue;
		parts = similar ? row_fold(&row, summary, shown, similar) : NULL;
		row_describe(&row, report);
		goes_on = visit(context, &row);
		free(parts);
	}
	free(similar);
	free(shown);
}
