// SPDX-License-Identifier: MIT
#include "reader/lineup.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "store/chain.h"

static bool same_recording(const struct reader_entry *a, const struct reader_entry *b)
{
	return *a->member->boot_id && !strcmp(a->member->boot_id, b->member->boot_id) &&
	       a->member->recording == b->member->recording && a->offset == b->offset;
}

static int by_start(const void *left, const void *right)
{
	const struct member *a = *(struct member *const *)left, *b = *(struct member *const *)right;

	return (a->start > b->start) - (a->start < b->start);
}

/* Slices that were named one by one are read as their directory would be. */
static int open_slices(struct trace **result, const struct member **members, size_t count,
		       struct error *error)
{
	const struct inlet **inlets = calloc(count, sizeof(*inlets));
	const char **paths = calloc(count, sizeof(*paths));
	size_t distinct = 0;
	int status;

	qsort(members, count, sizeof(*members), by_start);
	for (size_t i = 0; inlets && paths && i < count; i++) {
		if (i && members[i]->start == members[i - 1]->start)
			continue;
		inlets[distinct] = &members[i]->inlet;
		paths[distinct++] = members[i]->name;
	}
	status = distinct ? chain_open(result, inlets, paths, distinct, error) :
			    error_no_memory(error);
	free(inlets);
	free(paths);
	return status;
}

static int open_part(struct lineup *lineup, const struct stagetrace_trace *trace,
		     const struct reader_entry *entry, const struct member **slices,
		     struct error *error)
{
	struct merge_part *part = &lineup->parts[lineup->count];
	size_t count = 0;
	int status;

	for (size_t i = 0; i < lineup->count; i++)
		if (same_recording(lineup->entries[i], entry))
			return 0;
	if (lineup->count == LINEUP_MAX)
		return error_set(error, -E2BIG, "at most %d recordings can be merged", LINEUP_MAX);
	for (const struct reader_entry *other = entry; other < trace->entries + trace->count;
	     other++)
		if (same_recording(entry, other))
			slices[count++] = other->member;
	part->name = entry->member->name;
	status = count > 1 ? open_slices(&part->trace, slices, count, error) :
			     member_read(entry->member, &part->trace, lineup->count + 1, error);
	if (!status)
		lineup->entries[lineup->count++] = entry;
	return status;
}

static const struct trace_info *info_of(const struct lineup *lineup, size_t index)
{
	return &lineup->parts[index].trace->info;
}

/* The first part from the same boot, which may be this one. */
static size_t leader_of(const struct lineup *lineup, size_t index)
{
	const char *boot_id = info_of(lineup, index)->boot_id;

	for (size_t i = 0; *boot_id && i < index; i++)
		if (!strcmp(info_of(lineup, i)->boot_id, boot_id))
			return i;
	return index;
}

/* An export of a merge has several origins of its own. */
static unsigned int origin_count(const struct names *names)
{
	unsigned int count = 1;

	for (size_t i = 0; i < names->stage_count; i++)
		count = MAX(count, names->stages[i].origin + 1U);
	return count;
}

static bool host_is_unique(const struct lineup *lineup, size_t index)
{
	const char *host = info_of(lineup, index)->host;

	for (size_t i = 0; i < lineup->count; i++)
		if (leader_of(lineup, i) != index && !strcmp(info_of(lineup, i)->host, host))
			return false;
	return *host;
}

/* Its host's name if that tells it from the others, or else its file's. */
static char *label_for(const struct lineup *lineup, size_t index)
{
	const char *path = lineup->parts[index].name, *name = basename(path);
	char *label;

	if (host_is_unique(lineup, index))
		return strdup(info_of(lineup, index)->host);
	for (size_t i = 0; i < lineup->count; i++) {
		if (i == index || strcmp(basename(lineup->parts[i].name), name) != 0)
			continue;
		if (!strcmp(lineup->parts[i].name, path))
			return asprintf(&label, "%s#%zu", path, index + 1) < 0 ? NULL : label;
		name = "";
	}
	return strdup(*name ? name : path);
}

static int64_t boot_time(const struct trace_info *info)
{
	return info->start.wall - info->start.monotonic;
}

/* The common clock is that of the first part that knows the wall clock, or else of the first. */
static void align(struct lineup *lineup, size_t index)
{
	struct merge_part *part = &lineup->parts[index];
	size_t leader = leader_of(lineup, index), reference = 0;

	for (size_t i = lineup->count; i--;)
		if (info_of(lineup, i)->start.wall && leader_of(lineup, i) == i)
			reference = i;
	if (leader != reference && info_of(lineup, leader)->start.wall)
		part->shift = time_shift(boot_time(info_of(lineup, leader)),
					 -boot_time(info_of(lineup, reference)));
	else if (leader != reference && !lineup->entries[index]->offset)
		trace_remark(
			&lineup->doubts,
			"The clock of %s cannot be aligned with that of %s, since it has no wall "
			"time. Its times are kept as they are: move them with --offset.",
			part->name, lineup->parts[reference].name);
	part->shift += lineup->entries[index]->offset;
}

/* Perfetto leaves out what lies before zero, as it does if one board started after another's trace.
 */
static void stay_above_zero(struct lineup *lineup)
{
	int64_t earliest = 0;

	for (size_t i = 0; i < lineup->count; i++)
		if (lineup->parts[i].shift < 0)
			earliest = MIN(earliest, time_shift(info_of(lineup, i)->start.monotonic,
							    lineup->parts[i].shift));
	for (size_t i = 0; i < lineup->count; i++)
		lineup->parts[i].shift = time_shift(lineup->parts[i].shift, -earliest);
}

static int arrange(struct lineup *lineup, struct error *error)
{
	unsigned int origins = 0;
	bool apart = false;

	for (size_t i = 0; i < lineup->count; i++)
		apart |= leader_of(lineup, i) != 0;
	for (size_t i = 0; i < lineup->count; i++) {
		struct merge_part *part = &lineup->parts[i];
		size_t leader = leader_of(lineup, i);

		align(lineup, i);
		if (leader == i) {
			part->origin = origins;
			origins += origin_count(&part->trace->names);
			lineup->labels[i] = apart ? label_for(lineup, i) : NULL;
		}
		if (apart && !lineup->labels[leader])
			return error_no_memory(error);
		part->origin = lineup->parts[leader].origin;
		part->label = lineup->labels[leader];
	}
	stay_above_zero(lineup);
	if (origins > LINEUP_MAX)
		return error_set(error, -E2BIG, "at most %d recordings can be merged", LINEUP_MAX);
	return 0;
}

struct claims {
	struct claim {
		struct trace_piece piece;
		size_t part;
	} * list;
	size_t count, capacity;
};

static bool next_piece(const struct lineup *lineup, size_t index, size_t *position,
		       struct trace_piece *piece)
{
	struct trace *trace = lineup->parts[index].trace;
	const struct trace_info *info = &trace->info;
	int64_t start = info->start.monotonic;
	struct error ignored;

	if (trace->piece)
		return trace->piece(trace, position, piece);
	if ((*position)++ || !info->first.recording)
		return false;
	if (!member_is_pipe(lineup->entries[index]->member))
		trace->measure(trace, &ignored);
	*piece = (struct trace_piece){ "", info->first.recording, start, info->end.monotonic };
	memcpy(piece->boot_id, info->boot_id, sizeof(piece->boot_id));
	return true;
}

static bool pieces_overlap(const struct trace_piece *a, const struct trace_piece *b)
{
	return a->recording == b->recording && *a->boot_id && !strcmp(a->boot_id, b->boot_id) &&
	       (a->from == b->from || (a->from < b->to && b->from < a->to));
}

/* A copy that was moved with an offset is there on purpose. */
static int claim(struct claims *claims, const struct lineup *lineup, struct claim new,
		 struct error *error)
{
	for (size_t i = 0; i < claims->count; i++) {
		const struct claim *old = &claims->list[i];

		if (old->part != new.part && pieces_overlap(&old->piece, &new.piece) &&
		    lineup->entries[old->part]->offset == lineup->entries[new.part]->offset)
			return error_set(error, -EINVAL,
					 "%s and %s hold the same part of one recording, which "
					 "would count twice: leave one out",
					 lineup->parts[old->part].name,
					 lineup->parts[new.part].name);
	}
	if (array_reserve(claims->list, claims->capacity, claims->count + 1))
		return error_no_memory(error);
	claims->list[claims->count++] = new;
	return 0;
}

static int refuse_overlaps(const struct lineup *lineup, struct error *error)
{
	struct claims claims = { 0 };
	struct trace_piece piece;
	int status = 0;

	for (size_t i = 0; lineup->count > 1 && i < lineup->count; i++)
		for (size_t position = 0; !status && next_piece(lineup, i, &position, &piece);)
			status = claim(&claims, lineup, (struct claim){ piece, i }, error);
	free(claims.list);
	return status;
}

int lineup_open(struct lineup *lineup, const struct stagetrace_trace *trace, struct error *error)
{
	const struct member **slices = calloc(trace->count + 1, sizeof(*slices));
	int status = 0;

	if (!slices)
		return error_no_memory(error);
	for (size_t i = 0; i < trace->count && !status; i++)
		status = open_part(lineup, trace, &trace->entries[i], slices, error);
	free(slices);
	status = status ?: refuse_overlaps(lineup, error);
	status = status ?: arrange(lineup, error);
	for (size_t i = 0; status && i < lineup->count; i++)
		lineup->parts[i].trace->close(lineup->parts[i].trace);
	return status;
}

void lineup_release(struct lineup *lineup)
{
	for (size_t i = 0; i < lineup->count; i++)
		free(lineup->labels[i]);
}
