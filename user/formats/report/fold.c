// SPDX-License-Identifier: MIT
#include "formats/report/fold.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/finding.h"
#include "base/table.h"
#include "base/util.h"
#include "formats/report/fold_row.h"
#include "model/names.h"

/* Tables longer than this together fold their like rows, so that the report fits a screen. */
#define LONG_REPORT 24
/* What a pipeline's title, headings and key take. */
#define TABLE_OVERHEAD 8
/* When more are named, their stages fold with each other, though never with the rest. */
#define MAX_NAMED_ROWS 3

/* Things with one key are folded together, at the place of the first. */
struct member {
	uint64_t key;
	size_t index, first;
	size_t count; /* of its group; only the first member has it */
};

static void *fold_array(struct fold *fold, size_t count, size_t size)
{
	return allocations_own(&fold->memory, calloc(count + 1, size));
}

static __attribute__((format(printf, 2, 3))) char *fold_text(struct fold *fold, const char *format,
							     ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	if (vasprintf(&text, format, arguments) < 0)
		text = NULL;
	va_end(arguments);
	return allocations_own(&fold->memory, text);
}

static const char *group_name(struct fold *fold, const char *first, size_t count)
{
	fold->has_likes |= count > 1;
	return count > 1 ? fold_text(fold, "%s +%zu", first, count - 1) : first;
}

static int by_key(const void *left, const void *right)
{
	const struct member *a = left, *b = right;

	return COMPARE(a->key, b->key) ?: COMPARE(a->index, b->index);
}

static int by_first(const void *left, const void *right)
{
	const struct member *a = left, *b = right;

	return COMPARE(a->first, b->first) ?: COMPARE(a->index, b->index);
}

/* Bring each group together. A key of zero stays by itself. */
static void members_group(struct member *members, size_t count)
{
	struct member *first = NULL;

	for (size_t i = 0; i < count; i++)
		members[i].index = i;
	qsort(members, count, sizeof(*members), by_key);
	for (struct member *member = members; member < members + count; member++) {
		if (!first || !member->key || member->key != first->key)
			first = member;
		member->first = first->index;
		first->count++;
	}
	qsort(members, count, sizeof(*members), by_first);
}

static bool is_bottleneck(const struct pipeline_summary *pipeline, const char *module)
{
	return pipeline->bottleneck && !strcmp(pipeline->bottleneck, module);
}

enum mention {
	MENTION_NONE,
	MENTION_SHARED, /* the same is said of other cameras, or much is said */
	MENTION_OWN,
};

static bool has_likes(const struct summary *summary, size_t index)
{
	for (size_t i = index; i < summary->finding_count; i++)
		if (summary->findings[i].like == summary->findings[index].like &&
		    i != summary->findings[i].like)
			return true;
	return false;
}

/* What the report's opening says of a module. */
static enum mention mention_of(const struct fold *fold, const struct pipeline_summary *pipeline,
			       const char *module)
{
	const struct summary *summary = fold->summary;

	for (size_t i = 0; i < summary->finding_count; i++) {
		const struct finding_place *place = &summary->findings[i].place;

		if (place->module && !strcmp(place->module, module) &&
		    !strcmp(place->pipeline, pipeline->name) &&
		    summary->findings[i].kind != FINDING_HEALTHY)
			return i < MAX_NAMED_ROWS && !has_likes(summary, i) ? MENTION_OWN :
									      MENTION_SHARED;
	}
	for (size_t i = 0; i < pipeline->outlier_count; i++)
		if (!strcmp(pipeline->outliers[i].module, module))
			return pipeline->outlier_count <= MAX_NAMED_ROWS ? MENTION_OWN :
									   MENTION_SHARED;
	return MENTION_NONE;
}

static void fold_note(struct fold *fold, const struct process_summary *row,
		      const struct process_summary *member)
{
	if (member->stage != row->stage)
		fold->leaders[member->stage] = row->stage + 1;
}

uint32_t fold_leader(const struct fold *fold, uint32_t stage)
{
	while (fold->leaders && fold->leaders[stage])
		stage = fold->leaders[stage] - 1;
	return stage;
}

/* Append the bin whose modules are the group at @members: as one row if it can be, or as it is. */
static void add_bin(struct fold *fold, struct pipeline_summary *to,
		    const struct pipeline_summary *from, const struct member *members)
{
	const struct module_summary **modules = fold_array(fold, members->count, sizeof(*modules));
	struct process_summary *row = fold_array(fold, 0, sizeof(*row));
	bool folds = members->count > 1;

	if (fold->memory.failed)
		return;
	for (size_t i = 0; i < members->count; i++) {
		modules[i] = &from->modules[members[i].index];
		folds = folds && !mention_of(fold, from, modules[i]->name);
	}
	if (folds && fold_row_of_bin(row, modules, members->count)) {
		fold->has_bins = true;
		row->stage = modules[0]->processes->stage;
		for (size_t i = 0; i < members->count; i++)
			for (size_t j = 0; j < modules[i]->process_count; j++)
				fold_note(fold, row, &modules[i]->processes[j]);
		to->modules[to->module_count++] = (struct module_summary){
			fold_text(fold, "[%s]", modules[0]->processes->bin), row, 1
		};
		return;
	}
	for (size_t i = 0; i < members->count; i++)
		to->modules[to->module_count++] = *modules[i];
}

static void fold_bins(struct fold *fold, struct pipeline_summary *to,
		      const struct pipeline_summary *from)
{
	struct member *members = fold_array(fold, from->module_count, sizeof(*members));

	*to = *from;
	to->modules = fold_array(fold, from->module_count, sizeof(*to->modules));
	to->module_count = 0;
	if (fold->memory.failed)
		return;
	for (size_t i = 0; i < from->module_count; i++)
		if (from->modules[i].processes->bin)
			members[i].key = hash_text(1, from->modules[i].processes->bin);
	members_group(members, from->module_count);
	for (size_t i = 0; i < from->module_count; i += members[i].count)
		add_bin(fold, to, from, &members[i]);
}

/* A stage that saw nothing is no like of those that work. */
static uint64_t module_key(const struct fold *fold, const struct pipeline_summary *pipeline,
			   const struct module_summary *module)
{
	enum mention mention = mention_of(fold, pipeline, module->name);
	uint64_t key = 2 * mention + is_bottleneck(pipeline, module->name);

	if (mention == MENTION_OWN || module->processes->flags & STAGE_NESTED)
		return 0;
	for (size_t i = 0; i < module->process_count; i++) {
		const struct process_summary *process = &module->processes[i];

		key = hash_mix(hash_mix(key, process->role.place),
			       process->figures.completed ? 1 + (process->flags & STAGE_PIECES) :
							    0);
	}
	return key;
}

static uint64_t pipeline_key(const struct fold *fold, const struct pipeline_summary *pipeline)
{
	uint64_t key = !!pipeline->overall;

	if (!pipeline->module_count || pipeline->gauge_count)
		return 0;
	for (size_t i = 0; i < pipeline->module_count; i++) {
		uint64_t part = module_key(fold, pipeline, &pipeline->modules[i]);

		if (!part)
			return 0;
		key += part;
	}
	return hash_mix(key, pipeline->modules->processes->origin);
}

static struct process_summary *rows_copy(struct fold *fold, const struct process_summary *rows,
					 size_t count)
{
	struct process_summary *copy = fold_array(fold, count, sizeof(*copy));

	return copy ? memcpy(copy, rows, count * sizeof(*copy)) : NULL;
}

/* Append one module for the group at @members, which are indices of @all. */
static void add_likes(struct fold *fold, struct pipeline_summary *to,
		      const struct module_summary *all, const struct member *members)
{
	struct module_summary module = all[members->index];

	module.processes = rows_copy(fold, module.processes, module.process_count);
	for (size_t i = 1; module.processes && i < members->count; i++) {
		const struct module_summary *like = &all[members[i].index];

		for (size_t j = 0; j < MIN(module.process_count, like->process_count); j++) {
			fold_row_add_like(&module.processes[j], &like->processes[j]);
			fold_note(fold, &module.processes[j], &like->processes[j]);
		}
	}
	module.name = group_name(fold, module.name, members->count);
	if (is_bottleneck(to, all[members->index].name) && module.name)
		to->bottleneck = module.name;
	to->modules[to->module_count++] = module;
}

/* Make one table of the like pipelines in the group at @group, which are indices of @from. */
static void fold_likes(struct fold *fold, struct pipeline_summary *to,
		       const struct pipeline_summary *from, const struct member *group)
{
	struct module_summary *all;
	struct member *members;
	size_t count = 0;

	for (size_t i = 0; i < group->count; i++)
		count += from[group[i].index].module_count;
	*to = from[group->index];
	to->name = group_name(fold, to->name, group->count);
	to->overall = to->overall ? rows_copy(fold, to->overall, 1) : NULL;
	to->modules = fold_array(fold, count, sizeof(*to->modules));
	to->module_count = 0;
	all = fold_array(fold, count, sizeof(*all));
	members = fold_array(fold, count, sizeof(*members));
	if (fold->memory.failed)
		return;

	count = 0;
	for (size_t i = 0; i < group->count; i++) {
		const struct pipeline_summary *pipeline = &from[group[i].index];

		for (size_t j = 0; j < pipeline->module_count; j++, count++) {
			all[count] = pipeline->modules[j];
			members[count].key = module_key(fold, pipeline, &all[count]);
		}
		if (i && to->overall && pipeline->overall) {
			fold_row_add_like(to->overall, pipeline->overall);
			fold_note(fold, to->overall, pipeline->overall);
		}
	}
	members_group(members, count);
	for (size_t i = 0; i < count; i += members[i].count)
		add_likes(fold, to, all, &members[i]);
}

static bool is_long(const struct fold *fold)
{
	size_t lines = 0;

	for (size_t i = 0; i < fold->pipeline_count; i++)
		if (fold->pipelines[i].module_count)
			lines += TABLE_OVERHEAD + fold->pipelines[i].module_count;
	return lines > TABLE_OVERHEAD + LONG_REPORT;
}

static void fold_pipelines(struct fold *fold)
{
	const struct pipeline_summary *from = fold->pipelines;
	size_t count = fold->pipeline_count;
	struct member *members = fold_array(fold, count, sizeof(*members));

	fold->pipelines = fold_array(fold, count, sizeof(*fold->pipelines));
	fold->pipeline_count = 0;
	if (fold->memory.failed)
		return;
	for (size_t i = 0; i < count; i++)
		members[i].key = pipeline_key(fold, &from[i]);
	members_group(members, count);
	for (size_t i = 0; i < count && !fold->memory.failed; i += members[i].count)
		fold_likes(fold, &fold->pipelines[fold->pipeline_count++], from, &members[i]);
}

int fold_make(struct fold *fold, const struct summary *summary)
{
	*fold = (struct fold){ .summary = summary, .pipeline_count = summary->pipeline_count };
	fold->pipelines = fold_array(fold, summary->pipeline_count, sizeof(*fold->pipelines));
	fold->leaders =
		fold_array(fold, NAMES_MAX_STAGES + NAMES_MAX_NESTED, sizeof(*fold->leaders));
	for (size_t i = 0; i < summary->pipeline_count && !fold->memory.failed; i++)
		fold_bins(fold, &fold->pipelines[i], &summary->pipelines[i]);
	if (!fold->memory.failed && is_long(fold))
		fold_pipelines(fold);
	return fold->memory.failed ? -ENOMEM : 0;
}

void fold_release(struct fold *fold)
{
	allocations_release(&fold->memory);
}
