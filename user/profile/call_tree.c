// SPDX-License-Identifier: MIT
#include "profile/call_tree.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/util.h"

static const struct function_name no_stack = { FUNCTION_NO_STACK };

/* A node while the tree is being built. */
struct draft {
	const struct function_name *function;
	uint32_t stack, caller;
	struct call_time self;
};

struct builder {
	struct call_tree *tree;
	const struct stacks *stacks;
	struct draft *drafts;
	size_t count, capacity;
	struct table places; /* by stack, the index of its draft plus one */
};

static int functions_compare(const struct function_name *a, const struct function_name *b)
{
	return strcmp(a->name, b->name) ?: strcmp(a->file ?: "", b->file ?: "");
}

/*
 * Add @time to the draft of @stack, and make drafts for it and its callers where they are missing.
 * The empty stack gets a draft too, as a sibling of the outermost functions.
 */
static int builder_add(struct builder *builder, uint32_t stack, struct call_time time)
{
	do {
		uintptr_t place = (uintptr_t)table_get(&builder->places, stack);
		struct draft draft = { &no_stack, stack, STACK_EMPTY, time };

		if (place) {
			call_time_add(&builder->drafts[place - 1].self, time, 1);
			return 0;
		}
		if (array_reserve(builder->drafts, builder->capacity, builder->count + 1) ||
		    table_put(&builder->places, stack, (void *)(builder->count + 1)))
			return -ENOMEM;
		if (stack) {
			draft.function = stacks_innermost(builder->stacks, stack);
			draft.caller = stacks_at(builder->stacks, stack)->caller;
		}
		builder->drafts[builder->count++] = draft;
		stack = draft.caller;
		time = (struct call_time){ 0 };
	} while (stack);
	return 0;
}

static int by_caller(const void *left, const void *right)
{
	const struct draft *a = left, *b = right;

	return COMPARE(a->caller, b->caller)			   ?:
		       functions_compare(a->function, b->function) ?:
		       COMPARE(a->function->line, b->function->line);
}

static size_t builder_first_callee(const struct builder *builder, uint32_t caller)
{
	size_t low = 0, high = builder->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (builder->drafts[middle].caller < caller)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Add the nodes of all that @caller calls, and give their time. STACKS_MAX_DEPTH bounds this. */
// NOLINTNEXTLINE(misc-no-recursion)
static struct call_time builder_emit(struct builder *builder, uint32_t caller, uint32_t parent,
				     bool is_whole)
{
	struct call_tree *tree = builder->tree;
	struct call_time sum = { 0 };

	for (size_t i = builder_first_callee(builder, caller);
	     i < builder->count && builder->drafts[i].caller == caller; i++) {
		const struct draft *draft = &builder->drafts[i];
		bool still_whole = is_whole && draft->stack &&
				   !function_is(draft->function, FUNCTION_NOT_UNWOUND) &&
				   !function_is(draft->function, FUNCTION_PAST_LIMIT);
		uint32_t index = tree->node_count++;
		struct call_node *node = &tree->nodes[index];

		*node = (struct call_node){ *draft->function, parent,
					    caller ? tree->nodes[parent].depth + 1 : 0, draft->self,
					    draft->self };
		if (draft->stack)
			call_time_add(&node->total,
				      builder_emit(builder, draft->stack, index, still_whole), 1);
		if (!still_whole)
			tree->not_unwound += call_time_sum(node->self);
		call_time_add(&sum, node->total, 1);
	}
	return sum;
}

static int by_time(const void *left, const void *right)
{
	const struct function_time *a = left, *b = right;

	return COMPARE(call_time_sum(b->self), call_time_sum(a->self)) ?:
		       functions_compare(&a->function, &b->function)   ?:
									 COMPARE(a->node, b->node);
}

static int by_function(const void *left, const void *right)
{
	const struct function_time *a = left, *b = right;

	return functions_compare(&a->function, &b->function) ?: by_time(a, b);
}

static void tree_list_functions(struct call_tree *tree)
{
	struct function_time *functions = tree->functions;
	size_t count = 0, kept = 0;

	for (size_t i = 0; i < tree->node_count; i++) {
		const struct call_node *node = &tree->nodes[i];
		bool is_gil = function_is(&node->function, FUNCTION_GIL);
		struct call_time time = is_gil ? node->total : node->self;

		if (call_time_sum(time) > 0)
			functions[count++] = (struct function_time){ node->function, time, i };
		while (is_gil && i + 1 < tree->node_count && tree->nodes[i + 1].depth > node->depth)
			i++;
	}
	qsort(functions, count, sizeof(*functions), by_function);
	for (size_t i = 0; i < count; i++) {
		if (kept &&
		    !functions_compare(&functions[kept - 1].function, &functions[i].function))
			call_time_add(&functions[kept - 1].self, functions[i].self, 1);
		else
			functions[kept++] = functions[i];
	}
	qsort(functions, kept, sizeof(*functions), by_time);
	tree->function_count = kept;
}

int call_tree_build(struct call_tree *tree, const struct stacks *stacks,
		    const struct stack_time *times, size_t count)
{
	struct builder builder = { .tree = tree, .stacks = stacks };
	int err = 0;

	*tree = (struct call_tree){ 0 };
	for (size_t i = 0; i < count && !err; i++)
		if (call_time_sum(times[i].time) > 0)
			err = builder_add(&builder, times[i].stack, times[i].time);
	if (!err && builder.count) {
		tree->nodes = calloc(builder.count, sizeof(*tree->nodes));
		tree->functions = calloc(builder.count, sizeof(*tree->functions));
		err = tree->nodes && tree->functions ? 0 : -ENOMEM;
	}
	if (!err && builder.count) {
		qsort(builder.drafts, builder.count, sizeof(*builder.drafts), by_caller);
		tree->total = builder_emit(&builder, STACK_EMPTY, CALL_NO_PARENT, true);
		tree_list_functions(tree);
	}
	free(builder.drafts);
	table_release(&builder.places);
	return err;
}

const struct function_time *call_tree_find(const struct call_tree *tree,
					   const struct function_name *function)
{
	for (size_t i = 0; i < tree->function_count; i++)
		if (!functions_compare(&tree->functions[i].function, function))
			return &tree->functions[i];
	return NULL;
}

void call_tree_release(struct call_tree *tree)
{
	free(tree->nodes);
	free(tree->functions);
	*tree = (struct call_tree){ 0 };
}
