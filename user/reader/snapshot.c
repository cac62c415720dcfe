// SPDX-License-Identifier: MIT
#include "reader/snapshot.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/finding.h"
#include "analysis/what_if/prediction.h"
#include "base/allocations.h"
#include "formats/report/figure.h"
#include "model/cause.h"
#include "reader/query.h"
#include "reader/selection.h"

/*
 * All the figures of a row. They are kept here because adding members to the public struct would
 * break the ABI.
 */
struct row_details {
	struct figures figures;
	struct stagetrace_loss *losses;
	size_t loss_count;
	const char *factory, *bin, *counts; /* NULL for a stream's row */
};

struct snapshot {
	struct stagetrace_profile profile;
	struct allocations memory; /* all that it points to */
	struct table rows; /* by the address of their public figures */
	struct stagetrace_finding *findings;
	size_t finding_count;
	struct stagetrace_gauge *gauges;
	size_t gauge_count, gauge_capacity;
	struct stagetrace_path *paths;
	size_t path_count;
	struct stagetrace_what_if *what_if;
};

static const char *copy_text(struct snapshot *snapshot, const char *text)
{
	return text ? allocations_own(&snapshot->memory, strdup(text)) : NULL;
}

#define NEW_ARRAY(snapshot, array, count) \
	allocations_own(&(snapshot)->memory, calloc((count) + 1, sizeof(*(array))))

#define SAME(name) .name = from->name

static void copy_losses(struct snapshot *snapshot, struct row_details *row)
{
	for (int cause = 0; cause < CAUSE_COUNT; cause++) {
		const struct loss *loss = &row->figures.losses[cause];

		if (!loss->frames && !loss->packets)
			continue;
		row->losses = row->losses ?: NEW_ARRAY(snapshot, row->losses, CAUSE_COUNT);
		if (row->losses)
			row->losses[row->loss_count++] =
				(struct stagetrace_loss){ cause_words[cause].name,
							  figure_lost_frames(&row->figures, cause),
							  loss->packets };
	}
}

/* @process is NULL for a stream's row. */
static void copy_figures(struct snapshot *snapshot, struct stagetrace_figures *to,
			 const struct figures *from, const struct process_summary *process)
{
	struct row_details *row = allocations_own(&snapshot->memory, calloc(1, sizeof(*row)));

	if (!row || table_put(&snapshot->rows, (uintptr_t)to, row)) {
		snapshot->memory.failed = true;
		return;
	}
	row->figures = *from;
	copy_losses(snapshot, row);
	if (process) {
		row->factory = copy_text(snapshot, process->factory);
		row->bin = copy_text(snapshot, process->bin);
		row->counts = figure_subject(process);
	}
	*to = (struct stagetrace_figures){
		SAME(counter),	       SAME(completed),	      SAME(dropped),	 SAME(ongoing),
		SAME(unknown),	       SAME(unmatched),	      SAME(late),	 SAME(latency),
		SAME(minimum_latency), SAME(maximum_latency), SAME(p50_latency), SAME(p90_latency),
		SAME(p99_latency),     SAME(p999_latency),    SAME(fps),	 SAME(capacity_fps),
		SAME(utilization),     SAME(longest_stall),
	};
	if (from->hides_drops)
		to->counter = to->dropped = STAGETRACE_UNKNOWN_COUNT;
}

static const struct stagetrace_process_profile *
copy_processes(struct snapshot *snapshot, const struct process_summary *from, size_t count)
{
	struct stagetrace_process_profile *list = NEW_ARRAY(snapshot, list, count);

	for (size_t i = 0; list && i < count; i++, from++) {
		struct stagetrace_stream_profile *streams =
			NEW_ARRAY(snapshot, streams, from->stream_count);

		for (size_t j = 0; streams && j < from->stream_count; j++) {
			streams[j].stream_name = copy_text(snapshot, from->streams[j].name);
			copy_figures(snapshot, &streams[j].figures, &from->streams[j].figures,
				     NULL);
		}
		list[i].process_name = copy_text(snapshot, from->name);
		copy_figures(snapshot, &list[i].figures, &from->figures, from);
		list[i].stream_profiles = streams;
		list[i].stream_count = from->stream_count;
	}
	return list;
}

static void copy_gauge(struct snapshot *snapshot, const char *pipeline,
		       const struct gauge_summary *from)
{
	if (array_reserve(snapshot->gauges, snapshot->gauge_capacity, snapshot->gauge_count + 1)) {
		snapshot->memory.failed = true;
		return;
	}
	snapshot->gauges[snapshot->gauge_count++] = (struct stagetrace_gauge){
		pipeline,
		copy_text(snapshot, from->name),
		copy_text(snapshot, from->unit),
		SAME(samples),
		SAME(mean),
		SAME(minimum),
		SAME(maximum),
		SAME(last),
	};
}

static void copy_pipeline(struct snapshot *snapshot, struct stagetrace_pipeline_profile *to,
			  const struct pipeline_summary *from)
{
	struct stagetrace_module_profile *modules =
		NEW_ARRAY(snapshot, modules, from->module_count);

	for (size_t i = 0; modules && i < from->module_count; i++) {
		const struct module_summary *module = &from->modules[i];

		modules[i].module_name = copy_text(snapshot, module->name);
		modules[i].process_profiles =
			copy_processes(snapshot, module->processes, module->process_count);
		modules[i].process_count = module->process_count;
	}
	to->pipeline_name = copy_text(snapshot, from->name);
	to->module_profiles = modules;
	to->module_count = from->module_count;
	to->overall_profile = from->overall ? copy_processes(snapshot, from->overall, 1) : NULL;
	to->bottleneck = copy_text(snapshot, from->bottleneck);
	to->reason = copy_text(snapshot, from->reason);
	for (size_t i = 0; i < from->gauge_count; i++)
		copy_gauge(snapshot, to->pipeline_name, &from->gauges[i]);
}

static struct stagetrace_path_part copy_part(struct snapshot *snapshot,
					     const struct stage_label *label, double latency)
{
	return (struct stagetrace_path_part){ copy_text(snapshot, label->pipeline),
					      copy_text(snapshot, label->module),
					      copy_text(snapshot, label->process), latency };
}

static void copy_path(struct snapshot *snapshot, struct stagetrace_path *to,
		      const struct path_summary *from)
{
	struct stagetrace_path_part *parts = NEW_ARRAY(snapshot, parts, from->part_count);

	for (size_t i = 0; parts && i < from->part_count; i++)
		parts[i] = copy_part(snapshot, &from->parts[i].label, from->parts[i].latency);
	*to = (struct stagetrace_path){ .stream_name = copy_text(snapshot, from->stream),
					.from = copy_part(snapshot, &from->from, NAN),
					.to = copy_part(snapshot, &from->to, NAN),
					.parts = parts,
					SAME(part_count),
					SAME(open_start),
					SAME(open_end),
					SAME(clock_error) };
	copy_figures(snapshot, &to->figures, &from->figures, NULL);
}

static void copy_finding(struct snapshot *snapshot, const struct finding *from, struct window when)
{
	struct stagetrace_place *chain = NEW_ARRAY(snapshot, chain, from->chain_length);

	for (size_t i = 0; chain && i < from->chain_length; i++)
		chain[i] = (struct stagetrace_place){ copy_text(snapshot, from->chain[i].pipeline),
						      copy_text(snapshot, from->chain[i].module) };
	snapshot->findings[snapshot->finding_count++] = (struct stagetrace_finding){
		.kind = finding_kind_name(from->kind),
		.cause = copy_text(snapshot, from->cause),
		.pipeline_name = copy_text(snapshot, from->place.pipeline),
		.module_name = copy_text(snapshot, from->place.module),
		.stream_name = copy_text(snapshot, from->stream),
		.from = (double)when.from / NS_PER_MS,
		.to = (double)when.to / NS_PER_MS,
		.chain = chain,
		.chain_length = from->chain_length,
		.text = copy_text(snapshot, from->text),
		.advice = copy_text(snapshot, from->advice),
		.gain_fps = from->gain.fps > 0 ? from->gain.fps : NAN,
		.gain_bottleneck = copy_text(snapshot, from->gain.bottleneck),
	};
}

static const char *copy_words(struct snapshot *snapshot, const char *text)
{
	return *text ? copy_text(snapshot, text) : NULL;
}

static void copy_prediction(struct snapshot *snapshot, const struct prediction *from)
{
	snapshot->what_if = NEW_ARRAY(snapshot, snapshot->what_if, 0);
	if (snapshot->what_if)
		*snapshot->what_if = (struct stagetrace_what_if){
			.fps = from->predicted.fps,
			.latency = from->predicted.latency,
			.dropped_share = from->predicted.dropped_share,
			.bottleneck = copy_text(snapshot, from->bottleneck),
			.limit = copy_words(snapshot, from->limit),
			.remarks = copy_words(snapshot, from->remarks),
			.refusal = copy_words(snapshot, from->refusal),
		};
}

int snapshot_make(struct stagetrace_profile **profile, const struct summary *summary, int64_t start,
		  struct window extent)
{
	struct snapshot *snapshot = calloc(1, sizeof(*snapshot));
	struct window covered = { extent.from - start, extent.to - start };
	struct stagetrace_pipeline_profile *pipelines;

	if (!snapshot)
		return -ENOMEM;
	pipelines = NEW_ARRAY(snapshot, pipelines, summary->pipeline_count);
	for (size_t i = 0; pipelines && i < summary->pipeline_count; i++)
		copy_pipeline(snapshot, &pipelines[i], &summary->pipelines[i]);
	snapshot->paths = NEW_ARRAY(snapshot, snapshot->paths, summary->path_count);
	for (; snapshot->paths && snapshot->path_count < summary->path_count;
	     snapshot->path_count++)
		copy_path(snapshot, &snapshot->paths[snapshot->path_count],
			  &summary->paths[snapshot->path_count]);
	snapshot->findings = NEW_ARRAY(snapshot, snapshot->findings, summary->finding_count);
	for (size_t i = 0; snapshot->findings && i < summary->finding_count; i++)
		copy_finding(snapshot, &summary->findings[i],
			     finding_window(&summary->findings[i], start, covered));
	if (summary->what_if)
		copy_prediction(snapshot, summary->what_if);
	snapshot->profile =
		(struct stagetrace_profile){ (double)(extent.to - extent.from) / NS_PER_MS,
					     summary->events, summary->lost_events, pipelines,
					     summary->pipeline_count };
	if (snapshot->memory.failed) {
		stagetrace_profile_free(&snapshot->profile);
		return -ENOMEM;
	}
	*profile = &snapshot->profile;
	return 0;
}

void stagetrace_profile_free(struct stagetrace_profile *profile)
{
	struct snapshot *snapshot = (struct snapshot *)profile;

	if (!snapshot)
		return;
	allocations_release(&snapshot->memory);
	table_release(&snapshot->rows);
	free(snapshot->gauges);
	free(snapshot);
}

static const struct row_details *row_of(const struct stagetrace_profile *profile,
					const struct stagetrace_figures *figures)
{
	return table_get(&((const struct snapshot *)profile)->rows, (uintptr_t)figures);
}

double stagetrace_profile_figure(const struct stagetrace_profile *profile,
				 const struct stagetrace_figures *figures, const char *name)
{
	const struct row_details *row = row_of(profile, figures);

	for_each_figure(figure)
		if (row && !strcmp(figure->name, name))
			return figure_value(figure, &row->figures);
	return NAN;
}

const struct stagetrace_loss *stagetrace_profile_loss(const struct stagetrace_profile *profile,
						      const struct stagetrace_figures *figures,
						      size_t index)
{
	const struct row_details *row = row_of(profile, figures);

	return row && index < row->loss_count ? &row->losses[index] : NULL;
}

const char *stagetrace_profile_property(const struct stagetrace_profile *profile,
					const struct stagetrace_process_profile *process,
					const char *name)
{
	const struct row_details *row = row_of(profile, &process->figures);

	if (row && !strcmp(name, "factory"))
		return row->factory;
	if (row && !strcmp(name, "bin"))
		return row->bin;
	return row && !strcmp(name, "counts") ? row->counts : NULL;
}

const struct stagetrace_finding *
stagetrace_profile_finding(const struct stagetrace_profile *profile, size_t index)
{
	const struct snapshot *snapshot = (const struct snapshot *)profile;

	return index < snapshot->finding_count ? &snapshot->findings[index] : NULL;
}

const struct stagetrace_gauge *stagetrace_profile_gauge(const struct stagetrace_profile *profile,
							size_t index)
{
	const struct snapshot *snapshot = (const struct snapshot *)profile;

	return index < snapshot->gauge_count ? &snapshot->gauges[index] : NULL;
}

const struct stagetrace_path *stagetrace_profile_path(const struct stagetrace_profile *profile,
						      size_t index)
{
	const struct snapshot *snapshot = (const struct snapshot *)profile;

	return index < snapshot->path_count ? &snapshot->paths[index] : NULL;
}

const struct stagetrace_what_if *
stagetrace_profile_what_if(const struct stagetrace_profile *profile)
{
	return ((const struct snapshot *)profile)->what_if;
}

int stagetrace_trace_profile(struct stagetrace_trace *trace, struct stagetrace_profile **profile)
{
	struct summary summary;
	struct window extent;
	struct query *query;
	int status = query_open(&query, trace);

	if (!query)
		return status;
	status = query_summarize(query, &(struct query_extras){ .predicts = true }, &summary);
	extent = query_extent(query);
	if (!status && snapshot_make(profile, &summary, query->trace->info.start.monotonic, extent))
		status = error_no_memory(&trace->error);
	summary_release(&summary);
	query_close(query);
	return status;
}
