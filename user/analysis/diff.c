// SPDX-License-Identifier: MIT
#include "analysis/diff.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/diff_names.h"
#include "analysis/diff_statistics.h"
#include "analysis/finding.h"
#include "profile/flow_state.h"

/*
 * A stage is reported as gone only if it had this many frames before. With fewer, it may just be
 * rare.
 */
#define FEWEST_FRAMES 3

/*
 * A profile has hundreds of tiny spans, and a few of those differ in any rerun, by where their code
 * and data lie. So a span can be worse only if it has this share of the time of the longest.
 */
#define LEAST_SPAN_SHARE 0.01

/* A stage or a path in one of the two traces. */
struct entry {
	const struct pipeline_summary *pipeline; /* these three are NULL for a path */
	const char *module;
	const struct process_summary *process;
	const struct path_summary *path;
	uint32_t stage;
	const struct figures *figures;
	struct measures measures;
	uint64_t loose_hash; /* of a nested span: see spans_index() */
	struct entry *other; /* the matching entry in the other trace, or NULL */
};

struct entries {
	struct entry *list; /* the stages, by pipeline, and then the paths */
	size_t count, stage_count;
	const struct series *series;
	struct table index; /* by a hash of their names */
	struct table stages; /* by id */
	struct table sinks; /* by id, the quickest path that ends there */
};

struct comparison {
	struct entries old, new;
	bool by_pipeline;
	double share, certainty;
};

static bool entry_is_queue(const struct entry *entry)
{
	return entry->process && !strcmp(entry->process->name, NAMES_QUEUE_PROCESS);
}

static bool entry_has(const struct entry *entry, uint32_t flags)
{
	return entry->process && entry->process->flags & flags;
}

/* Whether its time is a part of its pipeline's work. */
static bool entry_works(const struct entry *entry)
{
	return entry->module && !entry_is_queue(entry) &&
	       !entry_has(entry, STAGE_LOAD | STAGE_NESTED);
}

static uint64_t stage_hash(uint64_t hash, const char *pipeline, const char *module,
			   const char *process)
{
	return hash_text(hash_text(hash_text(hash + !module, pipeline), module ?: ""),
			 process ?: "");
}

static uint64_t label_hash(uint64_t hash, const struct stage_label *label, bool by_pipeline)
{
	return stage_hash(hash, by_pipeline ? label->pipeline ?: "" : "", label->module,
			  label->process);
}

static uint64_t entry_hash(const struct entry *entry, bool by_pipeline)
{
	const struct path_summary *path = entry->path;

	if (path)
		return label_hash(label_hash(hash_text(3, path->stream), &path->from, by_pipeline),
				  &path->to, by_pipeline);
	return stage_hash(1, by_pipeline ? entry->pipeline->name : "", entry->module,
			  entry->process->name);
}

static size_t row_count(const struct summary *summary)
{
	size_t count = summary->path_count;

	for (size_t i = 0; i < summary->pipeline_count; i++) {
		count++;
		for (size_t j = 0; j < summary->pipelines[i].module_count; j++)
			count += summary->pipelines[i].modules[j].process_count;
	}
	return count;
}

static void entries_add_stage(struct entries *entries, const struct pipeline_summary *pipeline,
			      const char *module, const struct process_summary *process)
{
	struct entry *entry = &entries->list[entries->count++];

	*entry = (struct entry){ pipeline, module, process, .stage = process->stage,
				 .figures = &process->figures };
	measures_take(&entry->measures, series_of(entries->series, process->stage));
}

static int entries_make(struct entries *entries, struct change_side side)
{
	const struct summary *summary = side.summary;
	int err = 0;

	entries->series = side.series;
	entries->list = calloc(row_count(summary) + 1, sizeof(*entries->list));
	if (!entries->list)
		return -ENOMEM;
	for (const struct pipeline_summary *pipeline = summary->pipelines;
	     pipeline < summary->pipelines + summary->pipeline_count; pipeline++) {
		for (const struct module_summary *module = pipeline->modules;
		     module < pipeline->modules + pipeline->module_count; module++)
			for (size_t i = 0; i < module->process_count; i++)
				entries_add_stage(entries, pipeline, module->name,
						  &module->processes[i]);
		if (pipeline->overall)
			entries_add_stage(entries, pipeline, NULL, pipeline->overall);
	}
	entries->stage_count = entries->count;
	for (size_t i = 0; i < entries->stage_count && summary->path_count && !err; i++)
		err = table_put(&entries->stages, entries->list[i].stage, &entries->list[i]);
	for (const struct path_summary *path = summary->paths;
	     path < summary->paths + summary->path_count; path++) {
		struct entry *entry = &entries->list[entries->count++];
		const struct entry *quickest;

		*entry = (struct entry){ .path = path, .figures = &path->figures };
		measures_take(&entry->measures, series_of_path(side.series, path));
		quickest = table_get(&entries->sinks, path->to.stage);
		if (!err &&
		    (!quickest || !(quickest->figures->p50_latency <= path->figures.p50_latency)))
			err = table_put(&entries->sinks, path->to.stage, entry);
	}
	return err;
}

static void entries_release(struct entries *entries)
{
	free(entries->list);
	table_release(&entries->index);
	table_release(&entries->stages);
	table_release(&entries->sinks);
}

static size_t pipelines_with_stages(const struct entries *entries)
{
	size_t count = 0;

	for (size_t i = 0; i < entries->stage_count; i++)
		count += !i || entries->list[i].pipeline != entries->list[i - 1].pipeline;
	return count;
}

static int by_module(const void *left, const void *right)
{
	const struct entry *a = *(struct entry *const *)left, *b = *(struct entry *const *)right;

	return strverscmp(a->pipeline->name, b->pipeline->name) ?: strverscmp(a->module, b->module);
}

/*
 * Index the spans of another producer by their names without pids and addresses. Processes that
 * differ only in their pids are numbered in the order of those. A name that several spans then
 * share leads to @index itself.
 */
static int spans_index(struct table *index, const struct entries *entries, bool by_pipeline)
{
	struct entry **spans = calloc(entries->stage_count + 1, sizeof(struct entry *));
	struct table processes = { 0 }; /* how many have each name so far */
	int err = spans ? 0 : -ENOMEM;
	uint64_t process = 0;
	size_t count = 0;

	for (size_t i = 0; i < entries->stage_count && !err; i++)
		if (entries->list[i].module && entry_has(&entries->list[i], STAGE_NESTED))
			spans[count++] = &entries->list[i];
	if (count)
		qsort(spans, count, sizeof(struct entry *), by_module);
	for (size_t i = 0; i < count && !err; i++) {
		uint64_t hash = hash_text(1, by_pipeline ? spans[i]->pipeline->name : "");

		if (!i || by_module(&spans[i - 1], &spans[i])) {
			uintptr_t number;

			hash = hash_without_pid(hash, spans[i]->module);
			number = (uintptr_t)table_get(&processes, hash) + 1;
			err = table_put(&processes, hash, (void *)number);
			process = hash_mix(hash, number);
		}
		hash = hash_without_addresses(process, spans[i]->process->name);
		spans[i]->loose_hash = hash;
		err = err   ?:
			      table_put(index, hash,
					table_get(index, hash) ? (void *)index : spans[i]);
	}
	table_release(&processes);
	free(spans);
	return err;
}

/* Pair the spans whose names differ only by what changes from run to run. */
static int spans_match(struct comparison *comparison)
{
	struct entries *old = &comparison->old;
	struct table olds = { 0 }, news = { 0 };
	int err = spans_index(&olds, old, comparison->by_pipeline) ?:
			  spans_index(&news, &comparison->new, comparison->by_pipeline);

	for (struct entry *entry = old->list; entry < old->list + old->stage_count && !err;
	     entry++) {
		struct entry *other = table_get(&news, entry->loose_hash);

		if (entry->other || table_get(&olds, entry->loose_hash) != entry || !other ||
		    other == (void *)&news || other->other)
			continue;
		entry->other = other;
		other->other = entry;
	}
	table_release(&olds);
	table_release(&news);
	return err;
}

static int entries_match(struct comparison *comparison)
{
	struct entries *old = &comparison->old, *new = &comparison->new;
	size_t pairs = 0;
	int err = 0;

	/* If each trace has only one pipeline, the two are compared whatever their names. */
	comparison->by_pipeline = pipelines_with_stages(old) > 1 || pipelines_with_stages(new) > 1;
	for (size_t i = 0; i < new->count && !err; i++)
		err = table_put(&new->index, entry_hash(&new->list[i], comparison->by_pipeline),
				&new->list[i]);
	for (struct entry *entry = old->list; entry < old->list + old->count; entry++) {
		entry->other = table_get(&new->index, entry_hash(entry, comparison->by_pipeline));
		if (entry->other)
			entry->other->other = entry;
	}
	err = err ?: spans_match(comparison);
	for (const struct entry *entry = old->list; entry < old->list + old->count; entry++)
		pairs += entry->other && !entry_is_queue(entry);
	comparison->certainty = certainty_for(pairs * LEVEL_COUNT);
	return err;
}

/* Add the variance of the change in a stage's time, or with a @sign of -1 take it out again. */
static void margins_add_stage(struct margins *margins, const struct entry *entry, double sign)
{
	for (int level = 0; level < LEVEL_COUNT && entry->other && entry_works(entry); level++) {
		double error = hypot(entry->measures.levels[level].error,
				     entry->other->measures.levels[level].error);
		double value = entry->measures.levels[level].value;
		double change = fabs(entry->other->measures.levels[level].value - value);

		margins->others[level] += isnan(error) ? 0 : sign * error * error;
		if (change <= margins->share * value)
			margins->drift[level] = MAX(margins->drift[level], change);
	}
}

/* How long a frame waits if those of the stage's other streams all come just before it. */
static double entry_phase(const struct entry *entry)
{
	double latency =
		fmax(entry->figures->latency, entry->other ? entry->other->figures->latency : NAN);

	if (!entry_works(entry) || !entry->process->stream_count || isnan(latency))
		return 0;
	return latency * NS_PER_MS * (double)(entry->process->stream_count - 1);
}

/* Whether its frames come to its sink in another stream, as they do after a mixer. */
static bool path_is_mixed(const struct entries *entries, const struct path_summary *path)
{
	const struct entry *sink = table_get(&entries->stages, path->to.stage);

	for (size_t i = 0; sink && i < sink->process->stream_count; i++)
		if (!strcmp(sink->process->streams[i].name, path->stream))
			return false;
	for (const struct entry *entry = entries->list + entries->stage_count;
	     entry < entries->list + entries->count; entry++)
		if (entry->path != path && entry->path->to.stage == path->to.stage)
			return true;
	return false;
}

/*
 * The latency that @path has only because of when its stream started. At a mixer, the inputs that
 * started earlier wait for the last one, and keep that delay for the whole run.
 */
static double path_skew(const struct entries *entries, const struct path_summary *path)
{
	const struct entry *quickest = table_get(&entries->sinks, path->to.stage);

	return fmax(path->figures.p50_latency - quickest->figures->p50_latency, 0) * NS_PER_MS;
}

/*
 * The margins for @path, which is of the later trace. Its frames have the noise of all the stages
 * on their way.
 */
static struct margins path_margins(const struct comparison *comparison,
				   const struct path_summary *path)
{
	struct margins margins = { comparison->share, comparison->certainty };
	double period = NS_PER_S / path->figures.fps;
	uint32_t thread = 0;

	for (const struct path_part *part = path->parts; part < path->parts + path->part_count;
	     part++) {
		const struct entry *stage =
			part->label.module ? table_get(&comparison->new.stages, part->label.stage) :
					     NULL;
		const struct series_row *row = stage ? stage->measures.row : NULL;

		if (!row)
			continue;
		margins_add_stage(&margins, stage, 1);
		margins.phase += entry_phase(stage);
		margins.cpu_wait += row->thread != thread ? row->cpu_wait : 0;
		thread = row->thread;
	}
	margins.phase = fmin(margins.phase, period);
	if (path_is_mixed(&comparison->new, path))
		margins.phase = fmax(period, 0) + path_skew(&comparison->new, path);
	margins.queued_cpu_wait = margins.cpu_wait;
	return margins;
}

/* A pipeline as a whole is as noisy as the noisiest of the paths that start in it. */
static void margins_add_paths(struct margins *margins, const struct comparison *comparison,
			      const char *pipeline)
{
	const struct entries *new = &comparison->new;

	for (const struct entry *entry = new->list + new->stage_count;
	     entry < new->list + new->count; entry++) {
		struct margins path;

		if (strcmp(entry->path->from.pipeline, pipeline) != 0)
			continue;
		path = path_margins(comparison, entry->path);
		margins->phase = MAX(margins->phase, path.phase);
		margins->cpu_wait = MAX(margins->cpu_wait, path.cpu_wait);
	}
	margins->queued_cpu_wait = margins->cpu_wait;
}

/* A queue's wait is the effect of some other stage, so it is judged only as a part of its paths. */
static void judge(struct change *change, const struct entry *entry, const struct margins *margins)
{
	const struct measures *old = &entry->measures, *new = &entry->other->measures;

	change->judged = !isnan(old->mean.value) && !isnan(new->mean.value);
	if (change->judged && !entry_is_queue(entry)) {
		enum rise usual = latency_rise(old, new, margins);
		enum rise tail = tail_rise(old, new, margins);

		if (usual == RISE_REAL)
			change->faults |= CHANGE_LATENCY;
		else if (tail == RISE_REAL)
			change->faults |= CHANGE_TAIL;
		else
			change->slight = usual != RISE_NONE || tail != RISE_NONE;
	}
	/* The rate of a span in another producer's trace is not a throughput. */
	if (!entry_has(entry, STAGE_NESTED) &&
	    change->after->fps < change->before->fps * (1 - margins->share) &&
	    rate_falls(old, new, margins))
		change->faults |= CHANGE_RATE;
	if (drops_rise(change->before, change->after, margins))
		change->faults |= CHANGE_DROPS;
}

/* @entry is of the earlier trace, or with @is_new only of the later. */
static struct change *change_add(struct changes *changes, const struct entry *entry, bool is_new)
{
	struct change *change = &changes->list[changes->count++];

	*change = (struct change){ .path = entry->path,
				   .before = is_new ? NULL : entry->figures,
				   .after = is_new	 ? entry->figures :
					    entry->other ? entry->other->figures :
							   NULL };
	if (entry->path)
		return change;
	change->pipeline = entry->pipeline->name;
	change->module = entry->module;
	change->process = entry->process->name;
	if (!is_new && entry->figures->completed >= FEWEST_FRAMES &&
	    !(change->after && change->after->completed) &&
	    !entry_has(entry, STAGE_NESTED | STAGE_LOAD))
		change->faults |= CHANGE_GONE;
	return change;
}

static void changes_add_new(struct changes *changes, const struct entry *entry,
			    const struct entry *end)
{
	for (; entry < end; entry++)
		if (!entry->other)
			change_add(changes, entry, true);
}

/* The greatest total time, in the later trace, of the nested spans that can be judged. */
static double spans_longest(const struct entry *entry, const struct entry *end)
{
	double longest = 0;

	for (; entry < end; entry++)
		if (entry->other &&
		    !isnan(entry->measures.mean.value + entry->other->measures.mean.value))
			longest = fmax(longest, entry->other->figures->total_time);
	return longest;
}

/* Gives the entry after the pipeline's last. */
static const struct entry *pipeline_compare(struct changes *changes,
					    const struct comparison *comparison,
					    const struct entry *first)
{
	const struct entry *end = first,
			   *stages_end = comparison->old.list + comparison->old.stage_count;
	struct margins all = { comparison->share, comparison->certainty };
	double least_time;

	for (; end < stages_end && end->pipeline == first->pipeline; end++)
		margins_add_stage(&all, end, 1);
	least_time = LEAST_SPAN_SHARE * spans_longest(first, end);
	for (const struct entry *entry = first; entry < end; entry++) {
		struct change *change = change_add(changes, entry, false);
		struct margins margins = all;

		if (!entry->other)
			continue;
		/* If this runs out of memory, the change just names no function. */
		hot_spots_grown(&change->growth, entry->process, entry->other->process);
		margins_add_stage(&margins, entry, -1);
		margins.cpu_wait =
			entry->other->measures.row ? entry->other->measures.row->cpu_wait : 0;
		if (!entry->module)
			margins_add_paths(&margins, comparison, entry->other->pipeline->name);
		judge(change, entry, &margins);
		if (change->after->total_time < least_time) {
			change->slight |= change->faults;
			change->faults = 0;
		}
	}
	return end;
}

static uint64_t part_hash(const struct path_part *part, bool by_pipeline)
{
	return label_hash(!part->label.module, path_part_stage(part), by_pipeline);
}

static void path_find_growth(struct change *change, const struct path_summary *old,
			     const struct path_summary *new, bool by_pipeline)
{
	for (const struct path_part *part = new->parts; part < new->parts + new->part_count;
	     part++) {
		uint64_t hash = part_hash(part, by_pipeline);
		double growth = part->latency;

		for (size_t i = 0; i < old->part_count; i++)
			growth -= part_hash(&old->parts[i], by_pipeline) == hash ?
					  old->parts[i].latency :
					  0;
		if (growth > change->part_growth) {
			change->part_growth = growth;
			change->grown_part = part;
		}
	}
}

static void rows_compare(struct changes *changes, const struct comparison *comparison)
{
	const struct entries *old = &comparison->old, *new = &comparison->new;
	const struct entry *entry = old->list;

	while (entry < old->list + old->stage_count)
		entry = pipeline_compare(changes, comparison, entry);
	changes_add_new(changes, new->list, new->list + new->stage_count);
	changes->stage_count = changes->count;
	for (; entry < old->list + old->count; entry++) {
		struct change *change = change_add(changes, entry, false);
		struct margins margins;

		if (!entry->other)
			continue;
		margins = path_margins(comparison, entry->other->path);
		judge(change, entry, &margins);
		if (change->faults & CHANGE_LATENCY)
			path_find_growth(change, entry->path, entry->other->path,
					 comparison->by_pipeline);
	}
	changes_add_new(changes, new->list + new->stage_count, new->list + new->count);
}

static bool texts_are_equal(const char *one, const char *other)
{
	return !strcmp(one ?: "", other ?: "");
}

/*
 * The total length of @summary's findings that have the same kind and pipeline as @like, and with
 * @exactly the same module too.
 */
static double findings_time(const struct comparison *comparison, const struct summary *summary,
			    const struct finding *like, bool exactly)
{
	double time = 0;

	for (const struct finding *finding = summary->findings;
	     finding < summary->findings + summary->finding_count; finding++)
		if (finding->kind == like->kind &&
		    (!comparison->by_pipeline ||
		     texts_are_equal(finding->place.pipeline, like->place.pipeline)) &&
		    (!exactly || texts_are_equal(finding->place.module, like->place.module)))
			time += MAX((double)finding->to - (double)finding->from, 1);
	return time;
}

/*
 * Only a new stall, waste or bottleneck is a regression. The other kinds come and go as a figure
 * crosses a threshold, and that figure is already judged directly. A bottleneck does not count if
 * the pipeline had one before, since fixing one exposes the next. Nor does it count if the stage
 * only waits for a CPU, since the machine's load is then the cause.
 */
static bool finding_is_regression(const struct comparison *comparison, const struct summary *before,
				  const struct finding *finding)
{
	if (finding->kind == FINDING_BOTTLENECK)
		return findings_time(comparison, before, finding, false) <= 0 &&
		       !texts_are_equal(finding->cause, "cpu_wait");
	return finding->kind == FINDING_STALL || finding->kind == FINDING_WASTE;
}

static void findings_compare(struct changes *changes, const struct comparison *comparison,
			     const struct summary *before, const struct summary *after)
{
	for (size_t i = 0; i < after->finding_count; i++) {
		const struct finding *finding = &after->findings[i];
		double old = findings_time(comparison, before, finding, true);
		struct finding_change change = {
			after, i, FINDING_IS_NEW, finding_is_regression(comparison, before, finding)
		};

		if (old > 0)
			change.how = FINDING_IS_LONGER;
		if (finding_is_fault(finding) &&
		    (old <= 0 || (finding->kind == FINDING_STALL &&
				  findings_time(comparison, after, finding, true) >
					  old + MAX(old * comparison->share, SHORTEST_SILENCE))))
			changes->findings[changes->finding_count++] = change;
	}
	for (size_t i = 0; i < before->finding_count; i++)
		if (finding_is_fault(&before->findings[i]) &&
		    findings_time(comparison, after, &before->findings[i], true) <= 0)
			changes->findings[changes->finding_count++] =
				(struct finding_change){ before, i, FINDING_IS_GONE };
}

int changes_find(struct changes *changes, struct change_side before, struct change_side after,
		 double percent)
{
	struct comparison comparison = { .share = percent / 100 };
	int err = entries_make(&comparison.old, before) ?: entries_make(&comparison.new, after);

	*changes = (struct changes){
		.list = calloc(comparison.old.count + comparison.new.count + 1,
			       sizeof(*changes->list)),
		.findings = calloc(before.summary->finding_count + after.summary->finding_count + 1,
				   sizeof(*changes->findings)),
	};
	if (!err)
		err = changes->list && changes->findings ? entries_match(&comparison) : -ENOMEM;
	if (!err) {
		rows_compare(changes, &comparison);
		findings_compare(changes, &comparison, before.summary, after.summary);
	}
	entries_release(&comparison.old);
	entries_release(&comparison.new);
	return err;
}

void changes_release(struct changes *changes)
{
	free(changes->list);
	free(changes->findings);
}

bool changes_are_worse(const struct changes *changes)
{
	for (size_t i = 0; i < changes->count; i++)
		if (changes->list[i].faults)
			return true;
	for (size_t i = 0; i < changes->finding_count; i++)
		if (changes->findings[i].is_worse)
			return true;
	return false;
}

bool changes_are_judged(const struct changes *changes)
{
	for (size_t i = 0; i < changes->count; i++)
		if (changes->list[i].judged)
			return true;
	return false;
}
