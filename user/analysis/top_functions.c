// SPDX-License-Identifier: MIT
#include "analysis/top_functions.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/finding.h"
#include "analysis/hot_spots.h"
#include "base/units.h"
#include "base/util.h"
#include "profile/stack_tally.h"
#include "profile/state.h"

#define MOST_NAMED 3
#define LEAST_SHARE 0.03
#define LEAST_SAMPLES 10

/*
 * The row of @place's stage if that has stacks, or else of the stage in its module with the most
 * samples. NULL if there are none.
 */
static const struct process_summary *row_at_place(const struct summary *summary,
						  const struct finding_place *place)
{
	const struct process_summary *best = NULL;

	for (const struct pipeline_summary *pipeline = summary->pipelines;
	     place->module && pipeline < summary->pipelines + summary->pipeline_count; pipeline++) {
		for (const struct module_summary *module = pipeline->modules;
		     module < pipeline->modules + pipeline->module_count; module++) {
			if (strcmp(module->name, place->module) != 0 ||
			    strcmp(pipeline->name, place->pipeline) != 0)
				continue;
			for (size_t i = 0; i < module->process_count; i++) {
				const struct process_summary *row = &module->processes[i];

				if (row->stacks && row->stage == place->stage)
					return row;
				if (row->stacks &&
				    (!best || row->stacks->samples > best->stacks->samples))
					best = row;
			}
		}
	}
	return best;
}

/* Gives 1 if it has named a holder of the GIL, and otherwise 0 or -ENOMEM. */
static int finding_name_spots(struct finding *finding, const struct stack_excerpt *excerpt)
{
	double total = call_time_sum(excerpt->tree.total);
	struct hot_spots spots;
	int result = hot_spots_find(&spots, &excerpt->tree);
	size_t count = 0;

	if (spots.count && excerpt->widened_to)
		finding_say(finding, " Top functions of the %s around that time:",
			    units_time(excerpt->widened_to).text);
	else if (spots.count)
		finding_say(finding, " Top functions:");
	for (; count < spots.count && count < MOST_NAMED; count++) {
		const struct hot_spot *spot = &spots.items[count];
		bool is_gil = function_is(&spot->function, FUNCTION_GIL);

		if (count && call_time_sum(spot->self) < LEAST_SHARE * total)
			break;
		finding_say(finding, "%s%s (%.0f%%%s)", count ? ", " : " ",
			    hot_spot_text(spot).text, 100 * call_time_sum(spot->self) / total,
			    spot->self.waiting > spot->self.running && !is_gil ? ", waiting" : "");
		result |= is_gil && spot->other.name;
	}
	if (count)
		finding_say(finding, ".");
	free(spots.items);
	return result;
}

/* A stage may be the bottleneck only for a while, because of a function that it otherwise skips. */
static int finding_name_top(struct finding *finding, const struct profile *profile, uint32_t stage)
{
	struct stack_excerpt excerpt;
	int result = stack_tally_excerpt(profile->stacks, profile->names, stage,
					 finding_window(finding, 0, WINDOW_ALL), &excerpt);

	if (!result && excerpt.samples >= LEAST_SAMPLES)
		result = finding_name_spots(finding, &excerpt);
	call_tree_release(&excerpt.tree);
	return result;
}

/*
 * Name the function that held the GIL most. The waits of all stages are searched, since the finding
 * may be about the stage that holds it.
 */
static int finding_name_holder(struct finding *finding, const struct summary *summary)
{
	struct hot_spot best = { 0 };
	int err = 0;

	for (const struct stack_summary *stacks = summary->stack_summaries; stacks && !err;
	     stacks = stacks->next) {
		struct hot_spots spots = { 0 };

		err = stacks->samples ? hot_spots_find(&spots, &stacks->all) : 0;
		for (size_t i = 0; i < spots.count; i++)
			if (function_is(&spots.items[i].function, FUNCTION_GIL) &&
			    spots.items[i].other.name &&
			    spots.items[i].self.waiting > best.self.waiting)
				best = spots.items[i];
		free(spots.items);
	}
	if (best.other.name)
		finding_say(
			finding, " The GIL was held most by %s.",
			hot_spot_text(&(struct hot_spot){ best.other, best.holder_caller }).text);
	return err;
}

/* For a hang, only the samples of the stage's longest frame matter. */
static int finding_name_hang(struct finding *finding, const struct stack_summary *stacks)
{
	struct hot_spots spots;
	int err = hot_spots_find(&spots, &stacks->longest);

	if (spots.count && spots.items->function.file)
		finding_say(finding, " Its longest call spent %.0f%% of its time in %s.",
			    100 * call_time_sum(spots.items->self) /
				    call_time_sum(stacks->longest.total),
			    hot_spot_text(spots.items).text);
	free(spots.items);
	return err;
}

/* Threads in no stage have their waits sampled only while a frame is stuck. */
static int finding_name_other_waits(struct finding *finding, const struct summary *summary)
{
	const struct call_tree *tree = &summary->outside_stages->all;
	struct hot_spots spots;
	int err = hot_spots_find(&spots, tree);
	size_t count = 0;

	for (size_t i = 0; i < spots.count && count < MOST_NAMED; i++)
		if (spots.items[i].function.file &&
		    spots.items[i].self.waiting > LEAST_SHARE * tree->total.waiting)
			finding_say(finding, "%s%s",
				    count++ ? ", and in " :
					      " Meanwhile threads in no stage waited in ",
				    hot_spot_text(&spots.items[i]).text);
	if (count)
		finding_say(finding, ".");
	free(spots.items);
	return err;
}

static bool finding_has_cause(const struct finding *finding, const char *cause)
{
	return finding->cause && !strcmp(finding->cause, cause);
}

/* The trace has stacks already. The sentences around that one stay. */
static void finding_drop_advice_to_sample(struct finding *finding)
{
	char *start = strstr(finding->advice, "'record --stacks' shows");
	const char *next = start ? strstr(start, ". ") : NULL;

	if (next)
		memmove(start, next + 2, strlen(next + 2) + 1);
	else if (start)
		start[start == finding->advice ? 0 : -1] = '\0';
}

static int finding_name_functions(struct finding *finding, const struct profile *profile,
				  const struct summary *summary)
{
	const struct process_summary *row = row_at_place(summary, &finding->place);
	int result = 0;

	finding_drop_advice_to_sample(finding);
	if (finding_has_cause(finding, "hung") || finding_has_cause(finding, "deadlock"))
		return (row ? finding_name_hang(finding, row->stacks) : 0) ?:
			       finding_name_other_waits(finding, summary);
	if (finding->kind != FINDING_BOTTLENECK)
		return 0;
	if (row)
		result = finding_name_top(finding, profile, row->stage);
	if (!result && finding_has_cause(finding, "gil"))
		return finding_name_holder(finding, summary);
	return MIN(result, 0);
}

int top_functions_name(const struct profile *profile, struct summary *summary)
{
	int err = 0;

	for (size_t i = 0; summary->outside_stages && i < summary->finding_count && !err; i++)
		err = finding_name_functions(&summary->findings[i], profile, summary);
	return err;
}
