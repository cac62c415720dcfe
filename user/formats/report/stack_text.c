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
#define LEAST_SHARE 0.02
#define INDENT 4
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

const char *stack_text_of_slowest(char text[STACK_SENTENCE_SIZE],
				  const struct stack_summary *stacks)
{
	struct spot_growth growth;

	if (hot_spots_of_slowest(&growth, stacks) || !growth.spot.function.name)
		return NULL;
	snprintf(
		text, STACK_SENTENCE_SIZE,
		"Its slowest 1%% of frames take %s, and the usual frame %s. They spend %s more in %s.",
		units_time(stacks->slowest.latency).text, units_time(stacks->usual.latency).text,
		units_time(growth.after - growth.before).text, hot_spot_text(&growth.spot).text);
	return text;
}

static void slowest_print(FILE *out, const struct stack_summary *stacks)
{
	char text[STACK_SENTENCE_SIZE];

	if (stack_text_of_slowest(text, stacks))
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
	char label[2 * NAMES_MAX_LENGTH + 2];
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
		slowest_print(out, stacks);
	}
	if (shown < count)
		fprintf(out, "  --all shows %zu more, which take less time.\n", count - shown);
	free(rows);
}

void stack_text(FILE *out, const struct report *report)
{
	const struct summary *summary = report->summary;

	if (!summary->outside_stages)
		return;
	for (size_t i = 0; i < summary->pipeline_count; i++)
		pipeline_print(out, &summary->pipelines[i], report->all);
	if (!summary->outside_stages->all.node_count)
		return;
	fputs("\nFunctions that ran in no stage\n", out);
	heading_print(out, "All threads", &summary->outside_stages->all);
	spots_print(out, &summary->outside_stages->all, report->all);
}

void stack_text_growth(FILE *out, const struct spot_growth *growth, int indent)
{
	char text[512];

	if (!growth->spot.function.name)
		return;
	snprintf(text, sizeof(text), "The function that grew is %s, from %s to %s a frame.",
		 hot_spot_text(&growth->spot).text, units_time(growth->before).text,
		 units_time(growth->after).text);
	fprintf(out, "%*s", indent, "");
	text_print_wrapped(out, text, indent, indent, REPORT_COLUMNS);
}
