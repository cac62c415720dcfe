// SPDX-License-Identifier: MIT
#include "analysis/excerpt.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define LATEST_VISITS 65536
/* An excerpt reaches at most this far to either side of its focus. */
#define MAX_REACH (5 * NS_PER_S)

void latest_visits_add(struct latest_visits *latest, const struct excerpt_visit *visit)
{
	struct excerpt_visit *slot;

	if (unlikely(!latest->ring)) {
		latest->ring = calloc(LATEST_VISITS, sizeof(*latest->ring));
		latest->forgotten_until = INT64_MIN;
		if (!latest->ring) {
			latest->status = -ENOMEM;
			return;
		}
	}
	slot = &latest->ring[latest->count % LATEST_VISITS];
	if (latest->count++ >= LATEST_VISITS)
		latest->forgotten_until = MAX(latest->forgotten_until, slot->end);
	*slot = *visit;
}

void latest_visits_release(struct latest_visits *latest)
{
	free(latest->ring);
}

static bool is_in_module(const struct stage_name *stage, const struct finding_place *place)
{
	return stage->module && place->module && !strcmp(stage->module, place->module) &&
	       !strcmp(stage->pipeline, place->pipeline);
}

static uint32_t group_of(uint32_t *groups, uint32_t stage)
{
	while (groups[stage] != stage)
		stage = groups[stage] = groups[groups[stage]];
	return stage;
}

/*
 * Choose the stages that are connected by edges to the finding's own. Returns 1 if there are any, 0
 * if not, or -ENOMEM.
 */
static int choose_joined_stages(struct excerpt *excerpt, const struct excerpt_source *source,
				const struct finding *finding)
{
	const struct summary *summary = source->summary;
	uint32_t *groups = calloc(excerpt->stage_count + 1, sizeof(*groups));
	bool has_edges = false;

	if (!groups)
		return -ENOMEM;
	for (uint32_t id = 0; id < excerpt->stage_count; id++)
		groups[id] = id;
	for (size_t i = 0; i < summary->edge_count; i++) {
		const struct edge_summary *edge = &summary->edges[i];
		uint32_t from = group_of(groups, edge->from.stage);

		groups[from] = group_of(groups, edge->to.stage);
	}
	for (uint32_t id = 0; id < excerpt->stage_count; id++)
		for (size_t i = 0; i <= finding->chain_length; i++)
			if (is_in_module(&source->names->stages[id],
					 i ? &finding->chain[i - 1] : &finding->place))
				excerpt->stages[group_of(groups, id)] = true;
	for (uint32_t id = 0; id < excerpt->stage_count; id++) {
		excerpt->stages[id] = excerpt->stages[group_of(groups, id)];
		has_edges |= excerpt->stages[id] && groups[id] != id;
	}
	free(groups);
	return has_edges;
}

/*
 * Choose the excerpt's stages. If no edge joins the finding's stage to others, take those of its
 * pipeline, or all stages if it names no pipeline.
 */
static int choose_stages(struct excerpt *excerpt, const struct excerpt_source *source,
			 const struct finding *finding)
{
	const char *pipeline = finding->place.pipeline;
	int joined = choose_joined_stages(excerpt, source, finding);

	for (size_t id = 0; !joined && id < excerpt->stage_count; id++) {
		const struct stage_name *stage = &source->names->stages[id];

		excerpt->stages[id] |= stage->module && !(stage->flags & STAGE_GAUGE) &&
				       (!pipeline || !strcmp(stage->pipeline, pipeline));
	}
	/*
	 * Loading a model may have happened long before the recording, and no frames flow through
	 * it.
	 */
	for (size_t id = 0; id < excerpt->stage_count; id++)
		excerpt->stages[id] &= !(source->names->stages[id].flags & STAGE_LOAD);
	return MIN(joined, 0);
}

/* NULL unless the finding is about one stream, and that has frames at its stage. */
static const struct curve_row *blamed_stream_row(const struct excerpt_source *source,
						 const struct finding *finding)
{
	const struct stage_curves *stage = curves_of(source->curves, finding->place.stage);

	for (const struct curve_row *stream_row = stage && finding->stream ? stage->stream_rows :
									     NULL;
	     stream_row; stream_row = stream_row->next)
		if (!strcmp(source->names->streams[stream_row->stream], finding->stream))
			return stream_row;
	return NULL;
}

/*
 * The moment that shows the finding best. For a stall or a loss, that is its start. A lasting fault
 * shows at any time, so prefer a time whose visits are still in memory, from @kept_from on.
 */
static int64_t choose_focus(const struct excerpt_source *source, const struct finding *finding,
			    int64_t kept_from)
{
	struct window when = finding_window(finding, 0, source->extent);
	const struct curve_row *stream_row = blamed_stream_row(source, finding);

	if (finding->kind == FINDING_STALL || finding->kind == FINDING_DROPS)
		return when.from;
	if (finding->kind == FINDING_STREAM && stream_row && stream_row->slowest)
		return stream_row->slowest_end;
	if (when.to <= when.from)
		when = source->extent;
	if (kept_from < when.to)
		when.from = MAX(when.from, kept_from);
	return when.from + (when.to - when.from) / 2;
}

static int64_t distance_of(const struct excerpt_visit *visit, int64_t focus)
{
	return MAX(MAX(visit->begin - focus, focus - visit->end), 0);
}

static int by_distance(const void *left, const void *right, void *focus)
{
	return COMPARE(distance_of(left, *(int64_t *)focus), distance_of(right, *(int64_t *)focus));
}

static void excerpt_shrink(struct excerpt *excerpt)
{
	int64_t reach;

	if (excerpt->count <= excerpt->wanted)
		return;
	qsort_r(excerpt->visits, excerpt->count, sizeof(*excerpt->visits), by_distance,
		&excerpt->focus);
	excerpt->count = excerpt->wanted;
	reach = distance_of(&excerpt->visits[excerpt->count], excerpt->focus);
	excerpt->is_cut |= !reach;
	reach = reach ?: NS_PER_MS;
	excerpt->span.from = MAX(excerpt->span.from, excerpt->focus - reach);
	excerpt->span.to = MIN(excerpt->span.to, excerpt->focus + reach);
}

void excerpt_add(struct excerpt *excerpt, const struct excerpt_visit *visit)
{
	if (visit->end < excerpt->span.from || visit->begin > excerpt->span.to ||
	    visit->stage >= excerpt->stage_count || !excerpt->stages[visit->stage])
		return;
	excerpt->visits[excerpt->count++] = *visit;
	if (excerpt->count == 2 * excerpt->wanted)
		excerpt_shrink(excerpt);
}

int excerpt_init(struct excerpt *excerpt, const struct excerpt_source *source, size_t index,
		 size_t wanted)
{
	const struct finding *finding = &source->summary->findings[index];
	const struct latest_visits *latest = source->latest;
	int64_t kept_from = latest->count > LATEST_VISITS ? latest->forgotten_until + 1 : INT64_MIN;
	int64_t focus = choose_focus(source, finding, kept_from);

	*excerpt = (struct excerpt){
		.finding = index,
		.focus = focus,
		.span = { MAX(focus - MAX_REACH, source->extent.from),
			  MIN(focus + MAX_REACH, source->extent.to) },
		.is_missing = focus < kept_from,
		.stages = calloc(source->names->stage_count + 1, sizeof(*excerpt->stages)),
		.stage_count = source->names->stage_count,
		.visits = calloc(2 * wanted, sizeof(*excerpt->visits)),
		.wanted = wanted,
	};
	if (!excerpt->stages || !excerpt->visits || choose_stages(excerpt, source, finding))
		return -ENOMEM;
	if (excerpt->is_missing)
		return 0;
	excerpt->span.from = MAX(excerpt->span.from, kept_from);
	for (size_t i = 0; i < MIN(latest->count, LATEST_VISITS); i++)
		excerpt_add(excerpt, &latest->ring[i]);
	return 0;
}

/* Of two that begin together, the one that holds the other comes first. */
static int by_begin(const void *left, const void *right)
{
	const struct excerpt_visit *a = left, *b = right;

	return COMPARE(a->begin, b->begin)     ?:
		       COMPARE(b->end, a->end) ?:
						 COMPARE(a->stage, b->stage);
}

void excerpt_finish(struct excerpt *excerpt)
{
	excerpt_shrink(excerpt);
	qsort(excerpt->visits, excerpt->count, sizeof(*excerpt->visits), by_begin);
}

void excerpt_release(struct excerpt *excerpt)
{
	free(excerpt->stages);
	free(excerpt->visits);
}
