// SPDX-License-Identifier: MIT
/*
 * Writes the call trees of the flame graphs. Calls that take less than some share of their tree are
 * left out. That share is the smallest at which the trees fit the budget.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "formats/report/page_parts.h"
#include "formats/report/stack_text.h"

#define STACK_BYTES (240 << 10)
#define FINEST_SHARE 0.0002
/* If the trees still do not fit at this share, whole stages are left out instead. */
#define COARSEST_SHARE 0.01
#define TOP_FUNCTIONS 12
/*
 * Used instead of a stage's id, for samples outside every stage and for another producer's spans.
 */
#define OF_NO_STAGE (-1)
#define OF_SPANS (-2)

enum column {
	COLUMN_DEPTH,
	COLUMN_FUNCTION,
	COLUMN_RUNNING, /* with what it calls */
	COLUMN_WAITING,
	COLUMN_OWN,
	COLUMN_COUNT,
};

static const char *const column_names[COLUMN_COUNT] = { "depths", "functions", "running", "waiting",
							"own" };

/* The functions that one row's trees name. */
struct flame {
	struct page_buffer *out;
	double least_share;
	struct table indices; /* by a hash of a function, its entry in @functions plus one */
	const struct function_name **functions;
	size_t capacity;
};

static int64_t function_index(struct flame *flame, const struct function_name *function)
{
	uint64_t key = hash_mix(hash_text(hash_text(1, function->name), function->file ?: ""),
				function->line);
	uintptr_t index = (uintptr_t)table_get(&flame->indices, key);

	if (index)
		return (int64_t)index - 1;
	index = flame->indices.count + 1;
	if (array_reserve(flame->functions, flame->capacity, index) ||
	    table_put(&flame->indices, key,
		      (void *)index)) { /* NOLINT(performance-no-int-to-ptr) */
		flame->out->bytes.failed = true;
		return 0;
	}
	flame->functions[index - 1] = function;
	return (int64_t)index - 1;
}

static void put_nodes(struct flame *flame, const struct call_tree *tree)
{
	double least = flame->least_share * call_time_sum(tree->total);
	int64_t *values = calloc(COLUMN_COUNT * tree->node_count + 1, sizeof(*values));
	size_t count = 0, stride = tree->node_count;

	flame->out->bytes.failed |= !values;
	if (!values)
		return;
	for (size_t i = 0; i < tree->node_count; i++) {
		const struct call_node *node = &tree->nodes[i];
		int64_t *value = values + count;

		if (call_time_sum(node->total) < least)
			continue;
		value[COLUMN_DEPTH * stride] = node->depth;
		value[COLUMN_FUNCTION * stride] = function_index(flame, &node->function);
		value[COLUMN_RUNNING * stride] = llround(node->total.running);
		value[COLUMN_WAITING * stride] = llround(node->total.waiting);
		value[COLUMN_OWN * stride] = llround(call_time_sum(node->self));
		count++;
	}
	for (int column = 0; column < COLUMN_COUNT; column++)
		page_packed(flame->out, column_names[column], values + column * stride, count);
	page_integer(flame->out, "total_running", llround(tree->total.running));
	page_integer(flame->out, "total_waiting", llround(tree->total.waiting));
	free(values);
}

/* A row of a table: its name, the function to search for, and three cells. */
static void put_spot(struct page_buffer *out, const struct hot_spot *spot,
		     const struct units_text *cells)
{
	page_enter(out, NULL, '[');
	page_text(out, NULL, hot_spot_text(spot).text);
	page_text(out, NULL, spot->function.name);
	for (int i = 0; i < 3; i++)
		page_text(out, NULL, cells[i].text);
	page_leave(out, ']');
}

static void put_top(struct page_buffer *out, const struct call_tree *tree)
{
	double total = call_time_sum(tree->total);
	struct hot_spots spots = { 0 };

	out->bytes.failed |= !!hot_spots_find(&spots, tree);
	page_enter(out, "top", '[');
	for (size_t i = 0; i < MIN(spots.count, TOP_FUNCTIONS); i++) {
		struct call_time self = spots.items[i].self;

		put_spot(out, &spots.items[i],
			 (struct units_text[]){ units_time(call_time_sum(self)),
						stack_text_share(self.running, total),
						stack_text_share(self.waiting, total) });
	}
	page_leave(out, ']');
	free(spots.items);
}

static void put_group(struct flame *flame, const char *name, const struct frame_group *group)
{
	page_enter(flame->out, name, '{');
	page_real(flame->out, "frames", group->frames);
	page_integer(flame->out, "latency", llround(group->latency));
	put_nodes(flame, &group->tree);
	page_leave(flame->out, '}');
}

static int by_growth(const void *left, const void *right)
{
	const struct spot_growth *a = left, *b = right;

	return COMPARE(b->after - b->before, a->after - a->before) ?:
		       strcmp(a->spot.function.name, b->spot.function.name);
}

static uint64_t spot_key(const struct hot_spot *spot)
{
	return hash_text(hash_text(1, hot_spot_text(spot).text), spot->function.file ?: "");
}

/* Gives a list as long as @slow, with the greatest growth first; or NULL when out of memory. */
static struct spot_growth *growths_of(const struct hot_spots *slow, const struct hot_spots *usual)
{
	struct spot_growth *list = calloc(slow->count + 1, sizeof(*list));
	struct table usual_spots = { 0 };
	int err = !list;

	for (size_t i = 0; i < usual->count && !err; i++)
		err = table_put(&usual_spots, spot_key(&usual->items[i]), &usual->items[i]);
	for (size_t i = 0; i < slow->count && !err; i++) {
		const struct hot_spot *spot = &slow->items[i],
				      *was = table_get(&usual_spots, spot_key(spot));

		list[i] = (struct spot_growth){ *spot, was ? call_time_sum(was->self) : 0,
						call_time_sum(spot->self) };
	}
	table_release(&usual_spots);
	if (err) {
		free(list);
		return NULL;
	}
	qsort(list, slow->count, sizeof(*list), by_growth);
	return list;
}

/*
 * Write the functions in which the slowest frames spend more time than the usual ones. This uses
 * the complete trees, including the small calls that the flame graph leaves out.
 */
static void put_excess(struct page_buffer *out, const struct stack_summary *stacks,
		       const struct path_summary *path)
{
	struct hot_spots slow = { 0 }, usual = { 0 };
	int err = hot_spots_find(&slow, &stacks->slowest.tree) ?:
			  hot_spots_find(&usual, &stacks->usual.tree);
	struct spot_growth *list = err ? NULL : growths_of(&slow, &usual);
	char sentence[STACK_SENTENCE_SIZE];

	out->bytes.failed |= !list;
	page_text(out, "verdict", stack_text_of_slowest(sentence, stacks, path));
	page_enter(out, "excess", '[');
	for (size_t i = 0;
	     list && i < MIN(slow.count, TOP_FUNCTIONS) && list[i].after >= list[i].before + 1; i++)
		put_spot(out, &list[i].spot,
			 (struct units_text[]){ units_time(list[i].after - list[i].before),
						units_time(list[i].after),
						list[i].before ? units_time(list[i].before) :
								 (struct units_text){ "-" } });
	page_leave(out, ']');
	free(list);
	free(slow.items);
	free(usual.items);
}

static void put_functions(struct flame *flame)
{
	page_enter(flame->out, "names", '[');
	for (size_t i = 0; i < flame->indices.count; i++) {
		const struct function_name *function = flame->functions[i];

		page_enter(flame->out, NULL, '[');
		page_text(flame->out, NULL, function->name);
		page_text(flame->out, NULL, function->file);
		page_integer(flame->out, NULL, function->line);
		page_leave(flame->out, ']');
	}
	page_leave(flame->out, ']');
}

/*
 * Write the flame graph of @stage, or one named @label if @stage is negative. Returns false if it
 * does not fit.
 */
static bool put_flame(struct page *page, double least_share, int64_t stage, const char *label,
		      const struct stack_summary *stacks, const struct path_summary *path)
{
	struct flame flame = { .out = page->out, .least_share = least_share };
	struct page_buffer *out = page->out;
	const struct call_tree *all = &stacks->all;
	size_t mark = page_mark(out);

	page_enter(out, NULL, '{');
	page_integer(out, "stage", stage);
	page_text(out, "label", label);
	page_integer(out, "of_spans", stage == OF_SPANS);
	page_integer(out, "samples", (int64_t)stacks->samples);
	page_text(out, "not_unwound",
		  all->not_unwound > 0 ?
			  stack_text_share(all->not_unwound, call_time_sum(all->total)).text :
			  NULL);
	page_enter(out, "all", '{');
	put_nodes(&flame, all);
	page_leave(out, '}');
	if (stage != OF_SPANS)
		put_top(out, all);
	if (stacks->slowest.frames && stacks->usual.frames) {
		put_group(&flame, "slowest", &stacks->slowest);
		put_group(&flame, "usual", &stacks->usual);
		put_excess(out, stacks, path);
	}
	put_functions(&flame);
	page_leave(out, '}');
	table_release(&flame.indices);
	free(flame.functions);
	return page_keep(out, mark);
}

static bool has_time(const struct stack_summary *stacks)
{
	return stacks && call_time_sum(stacks->all.total) > 0;
}

/* Write flame graphs until one does not fit. Returns how many were left out. */
static int64_t put_flames(struct page *page, double least_share)
{
	const struct summary *summary = page->report->summary;
	int64_t omitted = 0;

	for (size_t i = 0; i < page->stage_count; i++) {
		const struct process_summary *process = page->stages[i].row.process;

		if (has_time(process->stacks))
			omitted += omitted || !put_flame(page, least_share, process->stage, NULL,
							 process->stacks, NULL);
	}
	for (size_t i = 0; i < summary->pipeline_count; i++) {
		const struct pipeline_summary *pipeline = &summary->pipelines[i];
		char label[NAMES_MAX_LENGTH + 32];

		snprintf(label, sizeof(label), "(between the stages of %s)", pipeline->name);
		if (has_time(pipeline->between_stages))
			omitted += omitted || !put_flame(page, least_share, OF_NO_STAGE, label,
							 pipeline->between_stages, NULL);
		for (size_t j = 0; j < pipeline->module_count; j++)
			if (has_time(pipeline->modules[j].calls))
				omitted += omitted || !put_flame(page, least_share, OF_SPANS,
								 pipeline->modules[j].name,
								 pipeline->modules[j].calls, NULL);
	}
	if (has_time(summary->outside_stages))
		omitted += omitted || !put_flame(page, least_share, OF_NO_STAGE, "(in no stage)",
						 summary->outside_stages, NULL);
	for (size_t i = 0; i < summary->path_count; i++) {
		const struct path_summary *path = &summary->paths[i];
		char label[STACK_PATH_LABEL_SIZE];

		/* It repeats the samples of its stages, so it is worth its room only for the
		 * comparison. */
		if (has_time(path->stacks) && hot_spots_slowest_stand_out(path->stacks))
			omitted += omitted || !put_flame(page, least_share, OF_NO_STAGE,
							 stack_text_path_label(label, path),
							 path->stacks, path);
	}
	return omitted;
}

void page_stacks(struct page *page)
{
	struct page_buffer *out = page->out;
	size_t mark = page_mark(out);
	double share = FINEST_SHARE;

	page_allow(out, STACK_BYTES);
	for (;; share *= 2) {
		int64_t omitted;

		page_real(out, "least_call", share);
		page_enter(out, "flames", '[');
		omitted = put_flames(page, share);
		page_leave(out, ']');
		page_integer(out, "omitted_flames", omitted);
		if (!omitted || 2 * share > COARSEST_SHARE)
			return;
		out->bytes.size = mark;
	}
}
