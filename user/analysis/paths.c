// SPDX-License-Identifier: MIT
#include "analysis/paths.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "lineage/links.h"
#include "profile/stream_row.h"
#include "profile/path_tally.h"

static struct stage_label label_of(const struct names *names, uint32_t stage)
{
	const struct stage_name *name = &names->stages[stage];

	return (struct stage_label){ name->pipeline, name->module, name->process, name->bin,
				     .stage = stage };
}

static int label_compare(const struct stage_label *a, const struct stage_label *b)
{
	return strverscmp(a->pipeline, b->pipeline) ?:
		       strverscmp(a->module ?: "", b->module ?: "") ?:
		       strverscmp(a->process, b->process);
}

static int by_ends(const void *left, const void *right)
{
	const struct edge_summary *a = left, *b = right;

	return label_compare(&a->from, &b->from) ?: label_compare(&a->to, &b->to);
}

static int edges_find(const struct lineage *lineage, struct summary *summary)
{
	const struct edge *edge;

	summary->edges = calloc(lineage->graph.edges.count + 1, sizeof(*summary->edges));
	if (!summary->edges)
		return -ENOMEM;
	table_for_each(&lineage->graph.edges, edge)
		if (edge_is_real(edge))
			summary->edges[summary->edge_count++] =
				(struct edge_summary){ label_of(lineage->names, edge->from->id),
						       label_of(lineage->names, edge->to->id),
						       edge->declared };
	qsort(summary->edges, summary->edge_count, sizeof(*summary->edges), by_ends);
	return 0;
}

/*
 * Whether @path is only the tail of a real path: its frames could be followed back no further than
 * a stage in the middle, whose other frames do have a known origin.
 */
static bool is_fragment(const struct path_tally *path)
{
	const struct site *source = path->source;

	return site_is_fed(source) || (source->unfed < source->hops &&
				       (!path->tally.timed || source->vertex->declared_inputs));
}

static bool starts_open(const struct lineage *lineage, const struct site *source)
{
	return source->vertex->flags & STAGE_UNLINKED || source->vertex->declared_inputs ||
	       source->vertex->is_queue || source->receives || source->unfed < source->hops ||
	       (lineage->streams[source->stream].has_parents && !source->continued);
}

static bool ends_open(const struct site *sink)
{
	return sink->sends || (sink->vertex->declared_outputs && !sink->called &&
			       !sink->continued && sink->vertex->flags & STAGE_TRACKED);
}

static bool is_path(const struct path_tally *path)
{
	if (site_passes_on(path->sink) || is_fragment(path) || !path->tally.fates[FRAME_COMPLETED])
		return false;
	/* A path of a single stage is not listed, since the stage's row has the same figures. */
	return path->source != path->sink || path->part_count > 1;
}

static bool path_has(const struct path_tally *path, const struct site *site)
{
	for (size_t i = 0; i < path->part_count; i++)
		if (path->parts[i].site == site)
			return true;
	return false;
}

/*
 * Whether the frames of @fragment count towards @path. A fragment with a stream of its own, as
 * after a mixer, belongs to no one source.
 */
static bool belongs_to(const struct path_tally *fragment, const struct path_tally *path)
{
	return fragment->sink->stage == path->sink->stage &&
	       fragment->source->stream == path->source->stream &&
	       (path_has(path, fragment->source) || !path->part_count);
}

/*
 * Add to a path's figures the frames that never reached its sink. Those are counted in the rows of
 * the stages on the way, of which @site is one.
 */
static void figures_add_losses(struct figures *figures, const struct profile *profile,
			       const struct site *site)
{
	struct figures row;

	if (site->called * 2 > site->hops)
		return;
	stream_row_figures(profile, stream_row_of(site), &row);
	for (int cause = 0; cause < CAUSE_COUNT; cause++)
		figures->losses[cause].packets += row.losses[cause].packets;
	if (site->vertex->flags & STAGE_PIECES)
		return;
	for (int cause = 0; cause < CAUSE_COUNT; cause++)
		figures->losses[cause].frames += row.losses[cause].frames;
	figures->dropped += row.dropped;
	figures->ongoing += row.ongoing;
	figures->unknown += row.unknown;
	figures->hides_drops |= site->vertex->flags & STAGE_HIDES_DROPS;
}

/* @fragments ends with NULL. */
static void path_figures(const struct profile *profile, const struct path_tally *path,
			 const struct path_tally *const *fragments, struct figures *figures)
{
	uint64_t followed;

	tally_figures(&path->tally, &path->ends, figures);
	followed = figures->completed;
	for (const struct path_tally *other; (other = *fragments); fragments++) {
		if (!belongs_to(other, path))
			continue;
		figures->completed += other->tally.fates[FRAME_COMPLETED];
		figures->repeated += other->tally.repeated;
	}
	figures->unmatched = figures->completed - followed;
	for (size_t i = 0; i < path->part_count; i++)
		figures_add_losses(figures, profile, path->parts[i].site);
	figures->counter = figures->completed + figures->dropped;
}

/*
 * Find or add the part for @stage. Parts come in pairs: the wait in front of a stage, and then the
 * stage itself.
 */
static struct path_part *part_of(struct path_summary *summary, const struct names *names,
				 uint32_t stage)
{
	struct path_part *part = summary->parts + 1, *past = summary->parts + summary->part_count;

	for (; part < past; part += 2)
		if (part->label.stage == stage)
			return part;
	part->label = label_of(names, stage);
	if (summary->part_count && part[-2].label.pipeline &&
	    !strcmp(part[-2].label.pipeline, part->label.pipeline))
		part[-1].label.pipeline = part->label.pipeline;
	summary->part_count += 2;
	return part;
}

static int path_parts(const struct names *names, const struct path_tally *path,
		      struct path_summary *summary)
{
	double divisor = (double)path->tally.timed * NS_PER_MS;
	size_t kept = 0;

	summary->parts = calloc(2 * path->part_count + 1, sizeof(*summary->parts));
	if (!summary->parts)
		return -ENOMEM;
	for (size_t i = path->part_count; i--;) {
		struct path_part *part = part_of(summary, names, path->parts[i].site->stage);

		part->latency += path->parts[i].time / divisor;
		part[-1].latency += path->parts[i].wait / divisor;
	}
	for (size_t i = 0; i < summary->part_count; i++)
		if (summary->parts[i].label.module || summary->parts[i].latency != 0)
			summary->parts[kept++] = summary->parts[i];
	summary->part_count = kept;
	return 0;
}

static int path_fill(const struct profile *profile, const struct path_tally *path,
		     const struct path_tally *const *fragments, struct path_summary *summary)
{
	const struct names *names = profile->names;

	*summary = (struct path_summary){
		.stream = names->streams[path->source->stream],
		.stream_id = path->source->stream,
		.from = label_of(names, path->source->stage),
		.to = label_of(names, path->sink->stage),
		.open_start = starts_open(&profile->lineage, path->source),
		.open_end = ends_open(path->sink) &&
			    !profile->stages[path->sink->stage]->facts.dead_end,
		.crosses_boards = path->source->vertex->origin != path->sink->vertex->origin,
		.clock_error = path->source->vertex->origin != path->sink->vertex->origin ? NAN : 0,
		.growth = trend_slope(&path->trend),
		.latencies = &path->tally.latencies,
	};
	path_figures(profile, path, fragments, &summary->figures);
	return path_parts(names, path, summary);
}

static int by_names(const void *left, const void *right)
{
	const struct path_summary *a = left, *b = right;

	return strverscmp(a->stream, b->stream)		 ?:
		       label_compare(&a->from, &b->from) ?:
							   label_compare(&a->to, &b->to);
}

static int places_add(const struct names *names, struct summary *summary)
{
	uint64_t *places = calloc(names->stage_count + 1, sizeof(*places));

	if (!places)
		return -ENOMEM;
	for (size_t i = 0; i < summary->pipeline_count; i++) {
		for (size_t j = 0; j < summary->pipelines[i].module_count; j++) {
			const struct module_summary *module = &summary->pipelines[i].modules[j];

			for (size_t k = 0; k < module->process_count; k++)
				places[module->processes[k].stage] =
					module->processes[k].role.place;
		}
	}
	for (size_t i = 0; i < summary->path_count; i++) {
		struct path_summary *path = &summary->paths[i];

		path->from.place = places[path->from.stage];
		path->to.place = places[path->to.stage];
		for (size_t j = 0; j < path->part_count; j++)
			path->parts[j].label.place = places[path->parts[j].label.stage];
	}
	free(places);
	return 0;
}

int paths_list(const struct profile *profile, struct summary *summary)
{
	const struct path_tally *path, **fragments;
	size_t fragment_count = 0;
	int err = 0;

	summary->broken_links = links_broken(profile->lineage.links);
	summary->frames_past_paths = profile->paths->uncounted;
	summary->frames_past_inputs = profile->lineage.cut_walks;
	summary->paths = calloc(profile->paths->paths.count + 1, sizeof(*summary->paths));
	if (!summary->paths)
		return -ENOMEM;
	fragments = calloc(profile->paths->paths.count + 1, sizeof(struct path_tally *));
	if (!fragments)
		return -ENOMEM;
	table_for_each(&profile->paths->paths, path)
		if (is_fragment(path))
			fragments[fragment_count++] = path;
	table_for_each(&profile->paths->paths, path)
		if (!err && is_path(path))
			err = path_fill(profile, path, fragments,
					&summary->paths[summary->path_count++]);
	free(fragments);
	if (!err)
		qsort(summary->paths, summary->path_count, sizeof(*summary->paths), by_names);
	return err;
}

int paths_find(const struct profile *profile, struct summary *summary)
{
	int err = paths_list(profile, summary) ?: places_add(profile->names, summary);

	return err ?: edges_find(&profile->lineage, summary);
}
