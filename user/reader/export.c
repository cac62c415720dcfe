// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdlib.h>

#include "formats/dialect.h"
#include "formats/export/chrome_copy.h"
#include "formats/export/chrome_writer.h"
#include "formats/export/description.h"
#include "formats/export/cnstream_writer.h"
#include "reader/query.h"
#include "reader/selection.h"

/* The other producers' files in an export, by their place in the alignment. */
struct originals {
	struct window window;
	struct chrome_original list[ALIGNMENT_MAX];
	bool has_pick[ALIGNMENT_MAX];
};

static void pick(uint8_t *picked, uint64_t index)
{
	picked[index / 8] |= 1 << index % 8;
}

/* A foreign span's key and argument are the indices of its begin and its end in their file. */
static void see_span(void *context, const struct visit *frame)
{
	struct originals *originals = context;
	size_t part = (frame->thread & ((1U << ID_MAP_THREAD_BITS) - 1)) - 1;
	uint8_t *picked = originals->list[part].picked;
	bool later = frame->fate == FRAME_ONGOING || frame->end > originals->window.to;

	if (!picked ||
	    (later ? frame->begin > originals->window.to : frame->end <= originals->window.from))
		return;
	originals->has_pick[part] = true;
	pick(picked, frame->key);
	if (frame->event)
		pick(picked, frame->event->arg);
}

static int originals_find(struct originals *originals, const struct query *query, bool *own)
{
	originals->window = query->window;
	for (size_t i = 0; i < query->alignment.count; i++) {
		const struct trace_file *file = query->alignment.entries[i]->file;
		const struct chrome_file *json = file->json;
		struct chrome_original *original = &originals->list[i];

		*own |= !json || json->has_own || json->has_cnstream;
		if (!json || !json->has_foreign)
			continue;
		*original = (struct chrome_original){ .file = json,
						      .input = file->input,
						      .path = file->name,
						      .label = query->alignment.parts[i].label,
						      .number = i + 1,
						      .shift = query->alignment.parts[i].shift,
						      .others = query->window };
		/* Only spans have a module and a stream to be chosen by. */
		if (query_is_partial(query))
			original->others.to = INT64_MIN;
		if (!query->windowed && !filter_is_set(&query->filter))
			continue;
		original->picked = calloc(json->event_count / 8 + 1, 1);
		if (!original->picked)
			return error_no_memory(&query->owner->error);
	}
	return 0;
}

static int copy_originals(const struct originals *originals, const struct query *query, bool own,
			  FILE *out)
{
	struct chrome_copies copies = {
		.out = out, .merged = query->alignment.count > 1 || own, .own = own, .started = own
	};
	int status = 0;

	if (own)
		copies.own_tids_end =
			TRACER_TID + (query->trace->names.stage_count + 1) * TRACK_IDS;
	for (size_t i = 0; i < query->alignment.count && !status; i++)
		if (originals->list[i].file &&
		    (originals->has_pick[i] || !filter_is_set(&query->filter)))
			status = chrome_copy(&copies, &originals->list[i], query->owner->ticker,
					     &query->owner->error);
	ticker_tell(&query->owner->ticker, NULL, 1);
	if (!status) {
		fputs("\n]", out);
		if (copies.extras.size)
			fwrite(copies.extras.data, 1, copies.extras.size, out);
		fputs("}\n", out);
	}
	chrome_copies_release(&copies);
	return status;
}

struct piece_output {
	FILE *out;
	struct window extent;
};

static void piece_print(void *context, struct trace_piece piece)
{
	const struct piece_output *output = context;

	description_piece(output->out, piece, output->extent);
}

static int draw(struct query *query, struct chrome_options options, FILE *out)
{
	struct chrome_writer *writer =
		chrome_writer_new(out, &query->trace->names, query->window, options);
	struct summary summary = { 0 };
	int status;

	if (!writer)
		return error_no_memory(&query->owner->error);
	status = query_replay(query, (struct event_sink){ chrome_writer_write, writer });
	if (!status &&
	    chrome_writer_finish(writer, &query->trace->info, query_extent(query), &summary))
		status = error_no_memory(&query->owner->error);
	/* So that a merge of the export with any of its recordings is refused. */
	if (!status && options.own &&
	    (query->alignment.count > 1 || query->alignment.parts->trace->piece))
		alignment_list_pieces(&query->alignment, piece_print,
				      &(struct piece_output){ out, query_extent(query) });
	status = status ?: query_conclude(query, &summary);
	summary_release(&summary);
	chrome_writer_free(writer);
	return status;
}

/*
 * Whether the export is just the whole of one file from another producer. That is copied as it is,
 * so its spans need not be paired.
 */
static bool is_plain_copy(const struct query *query, bool own)
{
	const struct merge_part *part = query->alignment.parts;

	return !own && query->alignment.count == 1 && !part->shift && !part->label &&
	       !query->windowed && !filter_is_set(&query->filter);
}

static int export_chrome(struct query *query, FILE *out)
{
	struct originals *originals = calloc(1, sizeof(*originals));
	struct chrome_options options = { .nested = { .see = see_span, .context = originals } };
	int status;

	if (!originals)
		return error_no_memory(&query->owner->error);
	status = originals_find(originals, query, &options.own);
	if (!status)
		fputs("{\"traceEvents\":[", out);
	if (!status && is_plain_copy(query, options.own)) {
		const struct chrome_file *file = query->alignment.entries[0]->file->json;

		status = query_conclude(query,
					&(struct summary){ .events = file->spans.sites.count });
	} else if (!status) {
		status = draw(query, options, out);
	}
	status = status ?: copy_originals(originals, query, options.own, out);
	for (size_t i = 0; i < query->alignment.count; i++)
		free(originals->list[i].picked);
	free(originals);
	return status;
}

static int check_output(void *out, const struct event *events, size_t count)
{
	return ferror(out) ? -EIO : 0;
}

static int export_cnstream(struct query *query, FILE *out)
{
	struct cnstream_writer *writer =
		cnstream_writer_new(out, &query->trace->names, query->window);
	struct query_extras extras = { .observer = { .see = cnstream_writer_see,
						     .context = writer },
				       .sink = { check_output, out } };
	struct summary summary;
	int status;

	if (!writer)
		return error_no_memory(&query->owner->error);
	status = query_summarize(query, &extras, &summary);
	if (!status && cnstream_writer_finish(writer))
		status = error_no_memory(&query->owner->error);
	summary_release(&summary);
	cnstream_writer_free(writer);
	return status;
}

int reader_export(struct stagetrace_trace *trace, enum stagetrace_format format, FILE *out)
{
	struct query *query;
	int status = query_open(&query, trace);

	if (!query)
		return status;
	status = format == STAGETRACE_CHROME ? export_chrome(query, out) :
					       export_cnstream(query, out);
	query_close(query);
	return status;
}
