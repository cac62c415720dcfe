// SPDX-License-Identifier: MIT
#include "reader/alignment.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "store/chain.h"

static bool same_recording(const struct reader_entry *a, const struct reader_entry *b)
{
	return *a->file->boot_id && !strcmp(a->file->boot_id, b->file->boot_id) &&
	       a->file->recording == b->file->recording && a->offset == b->offset;
}

static int by_start(const void *left, const void *right)
{
	const struct trace_file *a = *(struct trace_file *const *)left,
				*b = *(struct trace_file *const *)right;

	return (a->start > b->start) - (a->start < b->start);
}

/* Slices that were named one by one are read as their directory would be. */
static int open_slices(struct trace **result, const struct trace_file **files, size_t count,
		       struct error *error)
{
	const struct input_file **inputs = calloc(count, sizeof(*inputs));
	const char **paths = calloc(count, sizeof(*paths));
	size_t distinct = 0;
	int status;

	qsort(files, count, sizeof(*files), by_start);
	for (size_t i = 0; inputs && paths && i < count; i++) {
		if (i && files[i]->start == files[i - 1]->start)
			continue;
		inputs[distinct] = &files[i]->input;
		paths[distinct++] = files[i]->name;
	}
	status = distinct ? chain_open(result, inputs, paths, distinct, error) :
			    error_no_memory(error);
	free(inputs);
	free(paths);
	return status;
}

static int check_room(const struct alignment *alignment, struct error *error)
{
	if (alignment->count < ALIGNMENT_MAX)
		return 0;
	return error_set(error, -E2BIG, "at most %d recordings can be merged", ALIGNMENT_MAX);
}

/* Each user's dumps are a part of their own. */
static int open_directory(struct alignment *alignment, const struct reader_entry *entry,
			  struct error *error)
{
	const struct trace_file *file = entry->file;
	struct chain_users users;
	int status = chain_list_users(&users, file->fd, file->name, error);

	for (size_t i = 0; !status && i < users.count; i++) {
		status = check_room(alignment, error);
		status = status ?:
				  chain_open_directory(&alignment->parts[alignment->count].trace,
						       file->fd, file->name, users.names[i], error);
		if (status)
			break;
		alignment->parts[alignment->count].name = file->name;
		alignment->entries[alignment->count++] = entry;
	}
	return status;
}

static int open_part(struct alignment *alignment, const struct stagetrace_trace *trace,
		     const struct reader_entry *entry, const struct trace_file **slices,
		     struct error *error)
{
	struct merge_part *part = &alignment->parts[alignment->count];
	size_t count = 0;
	int status;

	for (size_t i = 0; i < alignment->count; i++)
		if (same_recording(alignment->entries[i], entry))
			return 0;
	if (entry->file->is_directory)
		return open_directory(alignment, entry, error);
	if (check_room(alignment, error))
		return -E2BIG;
	for (const struct reader_entry *other = entry; other < trace->entries + trace->count;
	     other++)
		if (same_recording(entry, other))
			slices[count++] = other->file;
	part->name = entry->file->name;
	status = count > 1 ? open_slices(&part->trace, slices, count, error) :
			     trace_file_read(entry->file, &part->trace, alignment->count + 1,
					     trace->wanted_spans, error);
	if (!status)
		alignment->entries[alignment->count++] = entry;
	return status;
}

static const struct trace_info *info_of(const struct alignment *alignment, size_t index)
{
	return &alignment->parts[index].trace->info;
}

/* The first part from the same boot, which may be this one. */
static size_t first_of_boot(const struct alignment *alignment, size_t index)
{
	const char *boot_id = info_of(alignment, index)->boot_id;

	for (size_t i = 0; *boot_id && i < index; i++)
		if (!strcmp(info_of(alignment, i)->boot_id, boot_id))
			return i;
	return index;
}

/*
 * The first part with the same boot and user. Such parts get the same origin, so a loss or a pause
 * in one applies to the others.
 */
static size_t first_of_origin(const struct alignment *alignment, size_t index)
{
	size_t leader = first_of_boot(alignment, index), first = leader;

	while (first_of_boot(alignment, first) != leader ||
	       strcmp(info_of(alignment, first)->user, info_of(alignment, index)->user) != 0)
		first++;
	return first;
}

/* An export of a merge has several origins of its own. */
static unsigned int origin_count(const struct names *names)
{
	unsigned int count = 1;

	for (size_t i = 0; i < names->stage_count; i++)
		count = MAX(count, names->stages[i].origin + 1U);
	return count;
}

static bool host_is_unique(const struct alignment *alignment, size_t index)
{
	const char *host = info_of(alignment, index)->host;

	for (size_t i = 0; i < alignment->count; i++)
		if (first_of_boot(alignment, i) != index &&
		    !strcmp(info_of(alignment, i)->host, host))
			return false;
	return *host;
}

/*
 * The label of a part: its host's name if no other board has that name, or else the name of its
 * file.
 */
static char *label_for(const struct alignment *alignment, size_t index)
{
	const char *path = alignment->parts[index].name, *name = basename(path);
	char *label;

	if (host_is_unique(alignment, index))
		return strdup(info_of(alignment, index)->host);
	for (size_t i = 0; i < alignment->count; i++) {
		if (i == index || strcmp(basename(alignment->parts[i].name), name) != 0)
			continue;
		if (!strcmp(alignment->parts[i].name, path))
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
static void align(struct alignment *alignment, size_t index)
{
	struct merge_part *part = &alignment->parts[index];
	size_t leader = first_of_boot(alignment, index), reference = 0;

	for (size_t i = alignment->count; i--;)
		if (info_of(alignment, i)->start.wall && first_of_boot(alignment, i) == i)
			reference = i;
	if (leader != reference && info_of(alignment, leader)->start.wall)
		part->shift = time_shift(boot_time(info_of(alignment, leader)),
					 -boot_time(info_of(alignment, reference)));
	else if (leader != reference && !alignment->entries[index]->offset)
		trace_remark(
			&alignment->warnings,
			"The clock of %s cannot be aligned with that of %s, since it has no wall "
			"time. Its times are kept as they are: move them with --offset.",
			part->name, alignment->parts[reference].name);
	part->shift += alignment->entries[index]->offset;
}

/*
 * Shift all parts so that no time is negative, since Perfetto leaves out what lies before zero.
 * That happens when one board booted after another board's trace began.
 */
static void stay_above_zero(struct alignment *alignment)
{
	int64_t earliest = 0;

	for (size_t i = 0; i < alignment->count; i++)
		if (alignment->parts[i].shift < 0)
			earliest = MIN(earliest, time_shift(info_of(alignment, i)->start.monotonic,
							    alignment->parts[i].shift));
	for (size_t i = 0; i < alignment->count; i++)
		alignment->parts[i].shift = time_shift(alignment->parts[i].shift, -earliest);
}

/*
 * Set the label that goes before the part's pipeline names. It has the board's label if boards are
 * to be told @apart, and the user's name if the part has one.
 */
static int label_part(struct alignment *alignment, size_t index, bool apart)
{
	const char *user = info_of(alignment, index)->user;
	char *board = apart ? label_for(alignment, first_of_boot(alignment, index)) : NULL;
	char **label = &alignment->labels[index];

	*label = board;
	if (*user && (board || !apart)) {
		if (asprintf(label, "%s%s%s", board ?: "", board ? "/" : "", user) < 0)
			*label = NULL;
		free(board);
	}
	alignment->parts[index].label = *label;
	return *label || (!apart && !*user) ? 0 : -ENOMEM;
}

static int arrange(struct alignment *alignment, struct error *error)
{
	unsigned int origins = 0;
	bool apart = false;

	for (size_t i = 0; i < alignment->count; i++)
		apart |= first_of_boot(alignment, i) != 0;
	for (size_t i = 0; i < alignment->count; i++) {
		struct merge_part *part = &alignment->parts[i];

		align(alignment, i);
		if (first_of_origin(alignment, i) == i) {
			part->origin = origins;
			origins += origin_count(&part->trace->names);
		}
		if (label_part(alignment, i, apart))
			return error_no_memory(error);
		part->origin = alignment->parts[first_of_origin(alignment, i)].origin;
	}
	stay_above_zero(alignment);
	if (origins > ALIGNMENT_MAX)
		return error_set(error, -E2BIG, "at most %d recordings can be merged",
				 ALIGNMENT_MAX);
	return 0;
}

struct piece_list {
	struct part_piece {
		struct trace_piece piece;
		size_t part;
	} * items;
	size_t count, capacity;
};

static bool next_piece(const struct alignment *alignment, size_t index, size_t *position,
		       struct trace_piece *piece)
{
	struct trace *trace = alignment->parts[index].trace;
	const struct trace_info *info = &trace->info;
	int64_t start = info->start.monotonic;
	struct error ignored;

	if (trace->piece)
		return trace->piece(trace, position, piece);
	if ((*position)++ || !info->first.recording)
		return false;
	if (!trace_file_is_pipe(alignment->entries[index]->file))
		trace->measure(trace, &ignored);
	*piece = (struct trace_piece){ "", info->first.recording, start, info->end.monotonic, 0 };
	memcpy(piece->boot_id, info->boot_id, sizeof(piece->boot_id));
	return true;
}

static bool pieces_overlap(const struct trace_piece *a, const struct trace_piece *b)
{
	return a->recording == b->recording && *a->boot_id && !strcmp(a->boot_id, b->boot_id) &&
	       (a->from == b->from || (a->from < b->to && b->from < a->to));
}

/*
 * Add @new to @list, or fail if another part holds the same stretch of the same recording. A copy
 * with a different offset is allowed, since the user put it there on purpose.
 */
static int piece_list_add(struct piece_list *list, const struct alignment *alignment,
			  struct part_piece new, struct error *error)
{
	for (size_t i = 0; i < list->count; i++) {
		const struct part_piece *old = &list->items[i];

		if (old->part != new.part && pieces_overlap(&old->piece, &new.piece) &&
		    alignment->entries[old->part]->offset == alignment->entries[new.part]->offset)
			return error_set(error, -EINVAL,
					 "%s and %s hold the same part of one recording, which "
					 "would count twice: leave one out",
					 alignment->parts[old->part].name,
					 alignment->parts[new.part].name);
	}
	if (array_reserve(list->items, list->capacity, list->count + 1))
		return error_no_memory(error);
	list->items[list->count++] = new;
	return 0;
}

static int refuse_overlaps(const struct alignment *alignment, struct error *error)
{
	struct piece_list list = { 0 };
	struct trace_piece piece;
	int status = 0;

	for (size_t i = 0; alignment->count > 1 && i < alignment->count; i++)
		for (size_t position = 0; !status && next_piece(alignment, i, &position, &piece);)
			status = piece_list_add(&list, alignment, (struct part_piece){ piece, i },
						error);
	free(list.items);
	return status;
}

void alignment_list_pieces(const struct alignment *alignment,
			   void (*take)(void *context, struct trace_piece piece), void *context)
{
	struct trace_piece piece;

	for (size_t i = 0; i < alignment->count; i++) {
		for (size_t position = 0; !alignment->entries[i]->offset &&
					  next_piece(alignment, i, &position, &piece);) {
			piece.shift = time_shift(piece.shift, alignment->parts[i].shift);
			take(context, piece);
		}
	}
}

int alignment_open(struct alignment *alignment, const struct stagetrace_trace *trace,
		   struct error *error)
{
	const struct trace_file **slices = calloc(trace->count + 1, sizeof(*slices));
	int status = 0;

	if (!slices)
		return error_no_memory(error);
	for (size_t i = 0; i < trace->count && !status; i++)
		status = open_part(alignment, trace, &trace->entries[i], slices, error);
	free(slices);
	status = status ?: refuse_overlaps(alignment, error);
	status = status ?: arrange(alignment, error);
	for (size_t i = 0; status && i < alignment->count; i++)
		alignment->parts[i].trace->close(alignment->parts[i].trace);
	return status;
}

void alignment_release(struct alignment *alignment)
{
	for (size_t i = 0; i < alignment->count; i++)
		free(alignment->labels[i]);
}
