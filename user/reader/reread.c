// SPDX-License-Identifier: MIT
#include "reader/reread.h"

#include <errno.h>
#include <stdlib.h>

#include "base/array.h"
#include "reader/selection.h"

/*
 * Indexed by an id of the second pass. Each entry is the first pass's id plus one, or zero if it is
 * not known yet.
 */
struct id_translation {
	int *ids;
	size_t capacity;
};

struct pass {
	struct names *first_names;
	const struct query *query;
	struct reread_observer observer;
	struct profile *profile;
	struct id_translation stages, streams;
	int status;
};

/* Each of these two puts the first pass's id in the place of *@id, or else gives false. */
static bool translate_stage(struct pass *pass, uint32_t *id)
{
	const struct stage_name *name = &pass->query->trace->names.stages[*id];
	struct id_translation *map = &pass->stages;

	pass->status = pass->status ?: array_reserve(map->ids, map->capacity, (size_t)*id + 1);
	if (pass->status)
		return false;
	map->ids[*id] = map->ids[*id] ?: names_copy_stage(pass->first_names, name) + 1;
	pass->status = MIN(map->ids[*id] - 1, 0);
	*id = map->ids[*id] - 1;
	return !pass->status;
}

static bool translate_stream(struct pass *pass, uint32_t *id)
{
	struct id_translation *map = &pass->streams;

	pass->status = pass->status ?: array_reserve(map->ids, map->capacity, (size_t)*id + 1);
	if (pass->status)
		return false;
	map->ids[*id] =
		map->ids[*id] ?:
			names_stream(pass->first_names, pass->query->trace->names.streams[*id]) + 1;
	pass->status = MIN(map->ids[*id] - 1, 0);
	*id = map->ids[*id] - 1;
	return !pass->status;
}

static void see_visit(void *context, const struct visit *visit)
{
	struct pass *pass = context;
	struct visit copy = *visit;

	/*
	 * This pass stops soon after the part, so of a frame that is still open it is known only
	 * that it outlasted the part.
	 */
	if (visit->left_open)
		copy.end = MAX(copy.end, MIN(pass->query->window.to, pass->query->span.to));
	if (translate_stage(pass, &copy.stage) && translate_stream(pass, &copy.stream))
		pass->observer.see_visit(pass->observer.context, &copy);
}

static int take_events(void *context, const struct event *events, size_t count)
{
	struct pass *pass = context;

	for (size_t i = 0; pass->observer.see_gauge && i < count; i++) {
		struct event sample = events[i];

		if (sample.kind == EVENT_GAUGE && translate_stage(pass, &sample.stage))
			pass->observer.see_gauge(pass->observer.context, &sample);
	}
	return profile_write(pass->profile, events, count);
}

static int pass_run(struct pass *pass, struct query *query)
{
	int status;

	pass->query = query;
	pass->profile = profile_new(&query->trace->names, query->window);
	if (!pass->profile)
		return -ENOMEM;
	profile_observe(pass->profile,
			(struct visit_observer){ .see = see_visit, .context = pass });
	status = query_replay(query, (struct event_sink){ take_events, pass });
	if (!status)
		profile_finish(pass->profile);
	profile_free(pass->profile);
	return status ?: pass->status;
}

bool reread_is_cheap(const struct query *first)
{
	for (size_t i = 0; i < first->owner->count; i++)
		if (first->owner->entries[i].file->json)
			return false;
	return !query_has_pipe(first);
}

int reread(const struct query *first, int64_t start, struct window part,
	   struct reread_observer observer)
{
	struct pass pass = { .first_names = &first->trace->names, .observer = observer };
	/* The copy shares the trace's files, but has its own selection and error message. */
	struct stagetrace_trace trace = *first->owner;
	struct query *query;
	int status;

	trace.selection.from = MAX(part.from - start, 0);
	trace.selection.to = MAX(part.to - start, 0) + 1;
	trace.selection.last = trace.selection.first_iteration = -1;
	status = query_open(&query, &trace) ?: pass_run(&pass, query);
	query_close(query);
	free(pass.stages.ids);
	free(pass.streams.ids);
	return status;
}
