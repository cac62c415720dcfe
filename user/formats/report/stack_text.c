// SPDX-License-Identifier: MIT
#include "formats/report/stack_text.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "base/util.h"
#include "formats/report/rows.h"

/* Without --all, a pipeline shows so many stages, and each of them so many functions. */
#define MOST_STAGES 6
#define MOST_SPOTS 5
#define MOST_PATHS 3
#define LEAST_SHARE 0.02
#define INDENT 4
#define LABEL_SIZE (2 * NAMES_MAX_LENGTH + 2)
/* A part of a path is named if it has this share of the slowest frames' extra time. */
#define LEAST_PART 0.25
#define SPOT_COLUMNS (REPORT_COLUMNS - INDENT - 18)

struct sampled_row {
	const char *module;
	const struct process_summary *process;
};

struct units_text stack_text_share(double time, double total)
{
	struct units_text share;

	snprintf(share.text, sizeof(share.text), "%.1f%%", 100 * time / total);
	return share;
}

static void spots_print(FILE *out, const struct call_tree *tree, bool all)
{
	double total = call_time_sum(tree->total);
	struct hot_spots spots;

	hot_spots_find(&spots, tree);
	for (size_t i = 0; i < spots.count; i++) {
		const struct hot_spot *spot = &spots.items[i];

		if (!all && i &&
		    (i == MOST_SPOTS || call_time_sum(spot->self) < LEAST_SHARE * total))
			break;
		fprintf(out, "%*s%7s  %7s  ", INDENT, "",
			stack_text_share(spot->self.running, total).text,
			stack_text_share(spot->self.waiting, total).text);
		text_print_fitted(out, hot_spot_text(spot).text, SPOT_COLUMNS);
		fputc('\n', out);
	}
	free(spots.items);
}

static const char *stage_label(char label[LABEL_SIZE], const struct stage_label *stage)
{
	rows_label(label, LABEL_SIZE, stage->module, stage->process);
	return label;
}

const char *stack_text_path_label(char label[STACK_PATH_LABEL_SIZE],
				  const struct path_summary *path)
{
	char from[LABEL_SIZE], to[LABEL_SIZE];

	snprintf(label, STACK_PATH_LABEL_SIZE, "%s: %s -> %s",
		 *path->stream ? path->stream : "(unnamed)", stage_label(from, &path->from),
		 stage_label(to, &path->to));
	return label;
}

const char *stack_text_of_slowest(char text[STACK_SENTENCE_SIZE],
				  const struct stack_summary *stacks,
				  const struct path_summary *path)
{
	double difference = stacks->slowest.latency - stacks->usual.latency, unsampled;
	bool has_part = path && path->slowest_part.stage.module &&
			path->slowest_part.extra >= LEAST_PART * difference;
	char label[LABEL_SIZE], *at = text;
	struct spot_growth growth;

	if (!hot_spots_slowest_stand_out(stacks) || hot_spots_of_slowest(&growth, stacks) ||
	    (!growth.spot.function.name && !has_part))
		return NULL;
	at += sprintf(at, "Its slowest 1%% of frames take %s, and the usual frame %s.",
		      units_time(stacks->slowest.latency).text,
		      units_time(stacks->usual.latency).text);
	if (has_part)
		at += sprintf(at, " They lose %s %s %s.", units_time(path->slowest_part.extra).text,
			      path->slowest_part.is_before ? "before" : "in",
			      stage_label(label, &path->slowest_part.stage));
	if (!growth.spot.function.name)
		return text;
	at += sprintf(at, " They spend %s more %s%s.",
		      units_time(growth.after - growth.before).text,
		      function_is(&growth.spot.function, FUNCTION_GIL) ? "" : "in ",
		      hot_spot_text(&growth.spot).text);
	unsampled = hot_spots_unsampled_in_slowest(stacks);
	if (unsampled)
		sprintf(at,
			" For another %s they wait for a CPU or are held, while no function works on them.",
			units_time(unsampled).text);
	return text;
}

static void sentences_print(FILE *out, const char *text)
{
	if (text)
		text_print_wrapped(out, text, fprintf(out, "%*s", INDENT, ""), INDENT,
				   REPORT_COLUMNS);
}

static void heading_print(FILE *out, const char *label, const struct call_tree *tree)
{
	double total = call_time_sum(tree->total);

	fputs("  ", out);
	text_print_fitted(out, label, REPORT_COLUMNS / 2);
	fprintf(out, ": %s sampled", units_time(total).text);
	if (tree->not_unwound > 0)
		fprintf(out, ", of which %s was not fully unwound",
			stack_text_share(tree->not_unwound, total).text);
	fputc('\n', out);
}

static double row_time(const struct sampled_row *row)
{
	return call_time_sum(row->process->stacks->all.total);
}

static int by_time(const void *left, const void *right)
{
	const struct sampled_row *a = left, *b = right;

	return COMPARE(row_time(b), row_time(a)) ?: COMPARE(a->process->stage, b->process->stage);
}

/*
 * List the stages that have stacks, the one with the most time first. A queue only waits, so its
 * functions explain nothing, and it is listed only with @all.
 */
static struct sampled_row *rows_list(const struct pipeline_summary *pipeline, bool all,
				     size_t *count)
{
	struct sampled_row *rows;
	size_t room = 1;

	for (size_t i = 0; i < pipeline->module_count; i++)
		room += pipeline->modules[i].process_count;
	rows = calloc(room, sizeof(*rows));
	*count = 0;
	for (size_t i = 0; rows && i < pipeline->module_count; i++) {
		for (size_t j = 0; j < pipeline->modules[i].process_count; j++) {
			const struct process_summary *process = &pipeline->modules[i].processes[j];

			if (process->stacks &&
			    (all || strcmp(process->name, NAMES_QUEUE_PROCESS) != 0))
				rows[(*count)++] =
					(struct sampled_row){ pipeline->modules[i].name, process };
		}
	}
	if (rows)
		qsort(rows, *count, sizeof(*rows), by_time);
	return rows;
}

static void pipeline_print(FILE *out, const struct pipeline_summary *pipeline, bool all)
{
	char label[LABEL_SIZE], text[STACK_SENTENCE_SIZE];
	size_t count, shown = 0;
	struct sampled_row *rows = rows_list(pipeline, all, &count);

	if (count) {
		fputs("\nFunctions in ", out);
		text_print_fitted(out, pipeline->name, REPORT_COLUMNS / 2);
		fprintf(out, "\n%*sRunning  Waiting\n", INDENT, "");
	}
	for (; shown < count; shown++) {
		const struct stack_summary *stacks = rows[shown].process->stacks;

		if (!all &&
		    (shown == MOST_STAGES || row_time(&rows[shown]) < LEAST_SHARE * row_time(rows)))
			break;
		rows_label(label, sizeof(label), rows[shown].module, rows[shown].process->name);
		heading_print(out, label, &stacks->all);
		spots_print(out, &stacks->all, all);
		sentences_print(out, stack_text_of_slowest(text, stacks, NULL));
	}
	if (shown < count)
		fputs("  --all shows the other stages too.\n", out);
	free(rows);
}

static double path_excess(const struct path_summary *path)
{
	return path->stacks->slowest.latency - path->stacks->usual.latency;
}

static int by_excess(const void *left, const void *right)
{
	const struct path_summary *a = *(const struct path_summary *const *)left;
	const struct path_summary *b = *(const struct path_summary *const *)right;

	return COMPARE(path_excess(b), path_excess(a)) ?: COMPARE(a, b);
}

static void paths_print(FILE *out, const struct summary *summary, bool all)
{
	const struct path_summary **paths = calloc(summary->path_count + 1, sizeof(void *));
	char label[STACK_PATH_LABEL_SIZE], text[STACK_SENTENCE_SIZE];
	size_t count = 0, shown = 0;

	for (size_t i = 0; paths && i < summary->path_count; i++)
		if (summary->paths[i].stacks &&
		    stack_text_of_slowest(text, summary->paths[i].stacks, &summary->paths[i]))
			paths[count++] = &summary->paths[i];
	if (count) {
		qsort(paths, count, sizeof(void *), by_excess);
		fputs("\nThe slowest frames, from source to final sink\n", out);
	}
	for (; shown < count && (all || shown < MOST_PATHS); shown++) {
		fputs("  ", out);
		text_print_fitted(out, stack_text_path_label(label, paths[shown]),
				  REPORT_COLUMNS - 2);
		fputc('\n', out);
		sentences_print(out,
				stack_text_of_slowest(text, paths[shown]->stacks, paths[shown]));
	}
	if (shown < count)
		fprintf(out, "  --all shows %zu more, whose frames differ less.\n", count - shown);
	free(paths);
}

void stack_text(FILE *out, const struct report *report)
{
	const struct summary *summary = report->summary;

	if (!summary->outside_stages)
		return;
	for (size_t i = 0; i < summary->pipeline_count; i++)
		pipeline_print(out, &summary->pipelines[i], report->all);
	paths_print(out, summary, report->all);
	if (!summary->outside_stages->all.node_count)
		return;
	fputs("\nFunctions in no stage\n", out);
	heading_print(out, "All threads", &summary->outside_stages->all);
	spots_print(out, &summary->outside_stages->all, report->all);
}

void stack_text_growth(FILE *out, const struct spot_growth *growth, int indent)
{
	char text[STACK_SENTENCE_SIZE];

	if (!growth->spot.function.name)
		return;
	snprintf(text, sizeof(text), "The function that grew is %s, from %s to %s a frame.",
		 hot_spot_text(&growth->spot).text, units_time(growth->before).text,
		 units_time(growth->after).text);
	fprintf(out, "%*s", indent, "");
	text_print_wrapped(out, text, indent, indent, REPORT_COLUMNS);
}
