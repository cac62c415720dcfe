// SPDX-License-Identifier: MIT
#include "analysis/hot_spots.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"

/* A growth counts if it is this many standard errors, and this part of a frame's time. */
#define LEAST_ERRORS 3
#define LEAST_GROWTH 0.05
/*
 * The slowest frames are explained only if they take UNUSUAL_RATIO times as long as the usual ones,
 * and one spot accounts for LEAST_EXPLAINED of the difference.
 */
#define UNUSUAL_RATIO 1.25
#define LEAST_EXPLAINED 0.25
#define LEAST_SAMPLES 2
#define LOCALS ".<locals>."

/* One side of a comparison. */
struct side {
	const struct call_tree *tree;
	double frames; /* what its times are divided by */
	double sample; /* the ns that a sample stands for; zero to take any growth */
};

/* The same program may lie in another directory, and have its functions on other lines. */
static int functions_compare(const struct function_name *a, const struct function_name *b)
{
	return strcmp(a->name ?: "", b->name ?: "") ?:
		       strcmp(basename(a->file ?: ""), basename(b->file ?: ""));
}

static int by_place(const void *left, const void *right)
{
	const struct hot_spot *a = left, *b = right;

	return functions_compare(&a->function, &b->function)   ?:
		       functions_compare(&a->other, &b->other) ?:
		       functions_compare(&a->holder_caller, &b->holder_caller);
}

static int by_time(const void *left, const void *right)
{
	const struct hot_spot *a = left, *b = right;

	return COMPARE(call_time_sum(b->self), call_time_sum(a->self)) ?: by_place(a, b);
}

static int by_place_and_time(const void *left, const void *right)
{
	return by_place(left, right) ?: by_time(left, right);
}

/* NULL for an outermost function, and for no function. */
static const struct call_node *caller_of(const struct call_tree *tree, const struct call_node *node)
{
	return node && node->parent != CALL_NO_PARENT ? &tree->nodes[node->parent] : NULL;
}

/* The C library's ways into the kernel, which are the same for every kind of lock and condition. */
static bool is_system_call_stub(const struct function_name *function)
{
	return function_is_of_system(function) &&
	       (strstr(function->name, "syscall") || strstr(function->name, "futex") ||
		strstr(function->name, "_lll_"));
}

/* As in "libx264.so.164+0x5d280". */
static bool is_nameless(const struct function_name *function)
{
	return !function->line && strstr(function->name, "+0x");
}

/* Whether its name alone would not tell a user where in the program it ran. */
static bool needs_caller(const struct function_name *function)
{
	return function_is_of_system(function) || is_nameless(function) ||
	       (function->line && !function_is_own_python(function));
}

static struct hot_spot spot_of(const struct call_tree *tree, const struct call_node *node)
{
	const struct call_node *caller = caller_of(tree, node), *above = caller_of(tree, caller);
	struct hot_spot spot = { node->function, .self = node->self };

	if (caller && function_is(&caller->function, FUNCTION_GIL))
		return (struct hot_spot){ caller->function, node->function, node->self };
	if (above && function_is(&above->function, FUNCTION_GIL))
		return (struct hot_spot){ above->function, node->function, node->self,
					  caller->function };
	if (!node->function.file || !needs_caller(&node->function))
		return spot;
	for (; caller && is_system_call_stub(&spot.function) && caller->function.file &&
	       function_is_of_system(&caller->function) && !is_nameless(&caller->function);
	     caller = caller_of(tree, caller))
		spot.function = caller->function;
	for (; caller && needs_caller(&caller->function); caller = caller_of(tree, caller))
		if (!spot.other.name && function_is_of_system(&spot.function) &&
		    !function_is_of_system(&caller->function))
			spot.other = caller->function;
	/* A codec's inner loop would be split between its workers and the thread that calls it. */
	if (caller && (caller->function.line || function_is_of_system(&spot.function)))
		spot.other = caller->function;
	return spot;
}

/*
 * List each spot of @tree once, in the order of by_place(), with the line that took the most time.
 */
static int spots_gather(struct hot_spots *spots, const struct call_tree *tree)
{
	struct hot_spot *items = calloc(tree->node_count + 1, sizeof(*items));
	size_t count = 0;

	*spots = (struct hot_spots){ items, 0 };
	if (!items)
		return -ENOMEM;
	for (size_t i = 0; i < tree->node_count; i++)
		if (call_time_sum(tree->nodes[i].self) > 0)
			items[count++] = spot_of(tree, &tree->nodes[i]);
	qsort(items, count, sizeof(*items), by_place_and_time);
	for (size_t i = 0; i < count; i++) {
		if (spots->count && !by_place(&items[spots->count - 1], &items[i]))
			call_time_add(&items[spots->count - 1].self, items[i].self, 1);
		else
			items[spots->count++] = items[i];
	}
	return 0;
}

int hot_spots_find(struct hot_spots *spots, const struct call_tree *tree)
{
	int err = spots_gather(spots, tree);

	if (!err)
		qsort(spots->items, spots->count, sizeof(*spots->items), by_time);
	return err;
}

/* The number of samples that a spot gets varies by about its square root. */
static double side_variance(struct side side, double time)
{
	return time * side.sample / side.frames;
}

static int growth_find(struct spot_growth *growth, struct side before, struct side after)
{
	struct hot_spots old = { 0 }, new = { 0 };
	int err = spots_gather(&old, before.tree) ?: spots_gather(&new, after.tree);

	for (size_t i = 0; i < new.count && !err; i++) {
		const struct hot_spot *spot = &new.items[i];
		const struct hot_spot *was =
			bsearch(spot, old.items, old.count, sizeof(*spot), by_place);
		double from = was ? call_time_sum(was->self) / before.frames : 0;
		double to = call_time_sum(spot->self) / after.frames;

		if (to - from > growth->after - growth->before &&
		    to - from > LEAST_ERRORS * sqrt(side_variance(before, from) +
						    side_variance(after, to)))
			*growth = (struct spot_growth){ *spot, from, to };
	}
	free(old.items);
	free(new.items);
	return err;
}

static double sample_length(const struct stack_summary *stacks)
{
	return call_time_sum(stacks->all.total) / (double)stacks->samples;
}

static struct side side_of(const struct process_summary *row)
{
	return (struct side){ &row->stacks->all, (double)row->figures.completed,
			      sample_length(row->stacks) };
}

int hot_spots_grown(struct spot_growth *growth, const struct process_summary *before,
		    const struct process_summary *after)
{
	int err;

	*growth = (struct spot_growth){ 0 };
	if (!before->stacks || !after->stacks || !before->figures.completed ||
	    !after->figures.completed)
		return 0;
	err = growth_find(growth, side_of(before), side_of(after));
	if (growth->after - growth->before < LEAST_GROWTH *
						     call_time_sum(before->stacks->all.total) /
						     (double)before->figures.completed)
		*growth = (struct spot_growth){ 0 };
	return err;
}

bool hot_spots_slowest_stand_out(const struct stack_summary *stacks)
{
	return stacks->slowest.frames &&
	       stacks->slowest.latency >= UNUSUAL_RATIO * stacks->usual.latency;
}

/* Samples that have gone missing by chance would look the same, so it must be several of those. */
double hot_spots_unsampled_in_slowest(const struct stack_summary *stacks)
{
	double difference = stacks->slowest.latency - stacks->usual.latency;
	double sampled = call_time_sum(stacks->slowest.tree.total);
	double unsampled = difference - (sampled - call_time_sum(stacks->usual.tree.total));
	double error = sqrt(MAX(sampled, sample_length(stacks)) * sample_length(stacks) /
			    stacks->slowest.frames);

	return unsampled >= MAX(LEAST_EXPLAINED * difference, LEAST_ERRORS * error) ? unsampled : 0;
}

/* A difference of less than a few samples in all cannot be seen. */
int hot_spots_of_slowest(struct spot_growth *growth, const struct stack_summary *stacks)
{
	double difference = stacks->slowest.latency - stacks->usual.latency;
	double least = LEAST_SAMPLES * sample_length(stacks) / MAX(stacks->slowest.frames, 1);
	double noise, sampled;
	int err;

	*growth = (struct spot_growth){ 0 };
	if (!hot_spots_slowest_stand_out(stacks) || difference < least)
		return 0;
	err = growth_find(growth, (struct side){ &stacks->usual.tree, 1 },
			  (struct side){ &stacks->slowest.tree, 1 });
	/* It need not explain the time without samples, if it is clearly more than their noise. */
	noise = LEAST_ERRORS * sqrt(growth->after * sample_length(stacks) / stacks->slowest.frames);
	sampled = difference - hot_spots_unsampled_in_slowest(stacks);
	least = MAX(least,
		    MIN(LEAST_EXPLAINED * difference, MAX(LEAST_EXPLAINED * sampled, noise)));
	if (growth->after - growth->before < least)
		*growth = (struct spot_growth){ 0 };
	return err;
}

static int function_print(char *text, size_t size, const struct function_name *function)
{
	const char *name = function->name;

	/* Python names a nested function "outer.<locals>.inner". The line says where it is. */
	for (const char *rest; (rest = strstr(name, LOCALS));)
		name = rest + strlen(LOCALS);
	if (function->line && function->file)
		return snprintf(text, size, "%.60s (%.32s:%u)", name, basename(function->file),
				function->line);
	return snprintf(text, size, "%.100s", function->name);
}

struct spot_text hot_spot_text(const struct hot_spot *spot)
{
	bool is_gil = function_is(&spot->function, FUNCTION_GIL);
	struct spot_text result;
	char *at = result.text, *end = at + sizeof(result.text);

	at += is_gil ? snprintf(at, end - at, "waiting for the GIL") :
		       function_print(at, end - at, &spot->function);
	if (spot->other.name) {
		at = stpcpy(at, is_gil ? " held by " : " in ");
		at += function_print(at, end - at, &spot->other);
	}
	if (spot->holder_caller.name) {
		at = stpcpy(at, " in ");
		function_print(at, end - at, &spot->holder_caller);
	}
	return result;
}
