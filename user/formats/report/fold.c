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

/* If the tables together have more lines than this, similar rows are folded to fit a screen. */
#define LONG_REPORT 24
/* The lines that a pipeline's title, headings and key take. */
#define TABLE_OVERHEAD 8
/*
 * Up to this many stages that findings or outliers name keep a row of their own. Beyond that, named
 * stages may fold with each other, but never with stages that are not named.
 */
#define MAX_NAMED_ROWS 3

/*
 * A module or a pipeline that is being grouped. Those with the same key are folded together, at the
 * position of the first.
 */
struct group_entry {
	uint64_t key;
	size_t index, first;
	size_t count; /* the size of its group; set only in the group's first entry */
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
	fold->has_similar |= count > 1;
	return count > 1 ? fold_text(fold, "%s +%zu", first, count - 1) : first;
}

static int by_key(const void *left, const void *right)
{
	const struct group_entry *a = left, *b = right;

	return COMPARE(a->key, b->key) ?: COMPARE(a->index, b->index);
}

static int by_first(const void *left, const void *right)
{
	const struct group_entry *a = left, *b = right;

	return COMPARE(a->first, b->first) ?: COMPARE(a->index, b->index);
}

/*
 * Sort the entries so that each group is contiguous. An entry whose key is zero is a group alone.
 */
static void entries_group(struct group_entry *entries, size_t count)
{
	struct group_entry *first = NULL;

	for (size_t i = 0; i < count; i++)
		entries[i].index = i;
	qsort(entries, count, sizeof(*entries), by_key);
	for (struct group_entry *entry = entries; entry < entries + count; entry++) {
		if (!first || !entry->key || entry->key != first->key)
			first = entry;
		entry->first = first->index;
		first->count++;
	}
	qsort(entries, count, sizeof(*entries), by_first);
}

static bool is_bottleneck(const struct pipeline_summary *pipeline, const char *module)
{
	return pipeline->bottleneck && !strcmp(pipeline->bottleneck, module);
}

enum mention {
	MENTION_NONE,
	MENTION_SHARED, /* other cameras have the same finding, or many modules are named */
	MENTION_OWN,
};

static bool has_similar(const struct summary *summary, size_t index)
{
	for (size_t i = index; i < summary->finding_count; i++)
		if (summary->findings[i].like == summary->findings[index].like &&
		    i != summary->findings[i].like)
			return true;
	return false;
}

/* Whether the findings or outliers at the top of the report name this module. */
static enum mention mention_of(const struct fold *fold, const struct pipeline_summary *pipeline,
			       const char *module)
{
	const struct summary *summary = fold->summary;

	for (size_t i = 0; i < summary->finding_count; i++) {
		const struct finding_place *place = &summary->findings[i].place;

		if (place->module && !strcmp(place->module, module) &&
		    !strcmp(place->pipeline, pipeline->name) &&
		    summary->findings[i].kind != FINDING_HEALTHY)
			return i < MAX_NAMED_ROWS && !has_similar(summary, i) ? MENTION_OWN :
										MENTION_SHARED;
	}
	for (size_t i = 0; i < pipeline->outlier_count; i++)
		if (!strcmp(pipeline->outliers[i].module, module))
			return pipeline->outlier_count <= MAX_NAMED_ROWS ? MENTION_OWN :
									   MENTION_SHARED;
	return MENTION_NONE;
}

static void fold_note(struct fold *fold, const struct process_summary *row,
		      const struct process_summary *folded)
{
	if (folded->stage != row->stage)
		fold->leaders[folded->stage] = row->stage + 1;
}

uint32_t fold_leader(const struct fold *fold, uint32_t stage)
{
	while (fold->leaders && fold->leaders[stage])
		stage = fold->leaders[stage] - 1;
	return stage;
}

/*
 * Append the modules of one bin, which are the group at @entries. They become one row if they can,
 * and are otherwise appended unchanged.
 */
static void add_bin(struct fold *fold, struct pipeline_summary *to,
		    const struct pipeline_summary *from, const struct group_entry *entries)
{
	const struct module_summary **modules = fold_array(fold, entries->count, sizeof(*modules));
	struct process_summary *row = fold_array(fold, 0, sizeof(*row));
	bool folds = entries->count > 1;

	if (fold->memory.failed)
		return;
	for (size_t i = 0; i < entries->count; i++) {
		modules[i] = &from->modules[entries[i].index];
		folds = folds && !mention_of(fold, from, modules[i]->name);
	}
	if (folds && fold_row_of_bin(row, modules, entries->count)) {
		fold->has_bins = true;
		row->stage = modules[0]->processes->stage;
		for (size_t i = 0; i < entries->count; i++)
			for (size_t j = 0; j < modules[i]->process_count; j++)
				fold_note(fold, row, &modules[i]->processes[j]);
		to->modules[to->module_count++] = (struct module_summary){
			fold_text(fold, "[%s]", modules[0]->processes->bin), row, 1
		};
		return;
	}
	for (size_t i = 0; i < entries->count; i++)
		to->modules[to->module_count++] = *modules[i];
}

static void fold_bins(struct fold *fold, struct pipeline_summary *to,
		      const struct pipeline_summary *from)
{
	struct group_entry *entries = fold_array(fold, from->module_count, sizeof(*entries));

	*to = *from;
	to->modules = fold_array(fold, from->module_count, sizeof(*to->modules));
	to->module_count = 0;
	if (fold->memory.failed)
		return;
	for (size_t i = 0; i < from->module_count; i++)
		if (from->modules[i].processes->bin)
			entries[i].key = hash_text(1, from->modules[i].processes->bin);
	entries_group(entries, from->module_count);
	for (size_t i = 0; i < from->module_count; i += entries[i].count)
		add_bin(fold, to, from, &entries[i]);
}

/*
 * A hash that is equal for modules that may share a row, or zero if this one may not. A stage that
 * completed no frame never shares a row with stages that did.
 */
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

/* Append one module that stands for the whole group at @entries, whose indices are into @all. */
static void add_similar(struct fold *fold, struct pipeline_summary *to,
			const struct module_summary *all, const struct group_entry *entries)
{
	struct module_summary module = all[entries->index];

	module.processes = rows_copy(fold, module.processes, module.process_count);
	for (size_t i = 1; module.processes && i < entries->count; i++) {
		const struct module_summary *other = &all[entries[i].index];

		for (size_t j = 0; j < MIN(module.process_count, other->process_count); j++) {
			fold_row_add_similar(&module.processes[j], &other->processes[j]);
			fold_note(fold, &module.processes[j], &other->processes[j]);
		}
	}
	module.name = group_name(fold, module.name, entries->count);
	if (is_bottleneck(to, all[entries->index].name) && module.name)
		to->bottleneck = module.name;
	to->modules[to->module_count++] = module;
}

/* Make one table from the similar pipelines in @group, whose indices are into @from. */
static void fold_similar(struct fold *fold, struct pipeline_summary *to,
			 const struct pipeline_summary *from, const struct group_entry *group)
{
	struct module_summary *all;
	struct group_entry *entries;
	size_t count = 0;

	for (size_t i = 0; i < group->count; i++)
		count += from[group[i].index].module_count;
	*to = from[group->index];
	to->name = group_name(fold, to->name, group->count);
	to->overall = to->overall ? rows_copy(fold, to->overall, 1) : NULL;
	to->modules = fold_array(fold, count, sizeof(*to->modules));
	to->module_count = 0;
	all = fold_array(fold, count, sizeof(*all));
	entries = fold_array(fold, count, sizeof(*entries));
	if (fold->memory.failed)
		return;

	count = 0;
	for (size_t i = 0; i < group->count; i++) {
		const struct pipeline_summary *pipeline = &from[group[i].index];

		for (size_t j = 0; j < pipeline->module_count; j++, count++) {
			all[count] = pipeline->modules[j];
			entries[count].key = module_key(fold, pipeline, &all[count]);
		}
		if (i && to->overall && pipeline->overall) {
			fold_row_add_similar(to->overall, pipeline->overall);
			fold_note(fold, to->overall, pipeline->overall);
		}
	}
	entries_group(entries, count);
	for (size_t i = 0; i < count; i += entries[i].count)
		add_similar(fold, to, all, &entries[i]);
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
	struct group_entry *entries = fold_array(fold, count, sizeof(*entries));

	fold->pipelines = fold_array(fold, count, sizeof(*fold->pipelines));
	fold->pipeline_count = 0;
	if (fold->memory.failed)
		return;
	for (size_t i = 0; i < count; i++)
		entries[i].key = pipeline_key(fold, &from[i]);
	entries_group(entries, count);
	for (size_t i = 0; i < count && !fold->memory.failed; i += entries[i].count)
		fold_similar(fold, &fold->pipelines[fold->pipeline_count++], from, &entries[i]);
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
