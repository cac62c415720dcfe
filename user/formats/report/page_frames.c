// SPDX-License-Identifier: MIT
/* The single frames around each finding. */
#include <stdlib.h>

#include "formats/report/page_parts.h"

#define FRAME_BYTES (180 << 10)

enum column {
	COLUMN_BEGIN,
	COLUMN_LENGTH,
	COLUMN_STAGE,
	COLUMN_THREAD,
	COLUMN_FRAME, /* an index into the excerpt's frames */
	COLUMN_FATE,
	COLUMN_COUNT,
};

static const char *const column_names[COLUMN_COUNT] = { "begins",  "lengths", "stages",
							"threads", "frames",  "fates" };

/*
 * Returns the index of the visit's frame, and writes the frame's name when it is first seen.
 * @indices holds each index plus one.
 */
static int64_t put_frame(struct page *page, struct table *indices,
			 const struct excerpt_visit *visit)
{
	const struct report *report = page->report;
	bool nested = report->names->stages[visit->stage].flags & STAGE_NESTED;
	uint64_t key = hash_mix(hash_mix(1, visit->stream), nested ? 0 : visit->key);
	uintptr_t index = (uintptr_t)table_get(indices, key);

	if (index)
		return (int64_t)index - 1;
	index = indices->count + 1;
	page->out->bytes.failed |=
		!!table_put(indices, key, (void *)index); /* NOLINT(performance-no-int-to-ptr) */
	page_enter(page->out, NULL, '[');
	page_text(page->out, NULL, page_stream_name(report->names->streams[visit->stream]));
	if (!nested)
		page_text(page->out, NULL,
			  frame_name(report->frame_names, visit->stage, visit->stream, visit->key,
				     visit->end)
				  .text);
	page_leave(page->out, ']');
	return (int64_t)index - 1;
}

static void put_visits(struct page *page, const struct excerpt *excerpt)
{
	int64_t *values = calloc(COLUMN_COUNT * excerpt->count + 1, sizeof(*values));
	struct table indices = { 0 };
	size_t count = 0;

	page->out->bytes.failed |= !values;
	if (!values)
		return;
	page_enter(page->out, "names", '[');
	for (const struct excerpt_visit *visit = excerpt->visits;
	     visit < excerpt->visits + excerpt->count; visit++) {
		int64_t *value = values + count;

		if (!page->is_shown[visit->stage])
			continue;
		value[COLUMN_BEGIN * excerpt->count] = page_time(page, visit->begin);
		value[COLUMN_LENGTH * excerpt->count] =
			visit->timed ? visit->end - visit->begin : -1;
		value[COLUMN_STAGE * excerpt->count] = visit->stage;
		value[COLUMN_THREAD * excerpt->count] = visit->thread;
		value[COLUMN_FRAME * excerpt->count] = put_frame(page, &indices, visit);
		value[COLUMN_FATE * excerpt->count] = visit->fate;
		count++;
	}
	page_leave(page->out, ']');
	for (int column = 0; column < COLUMN_COUNT; column++)
		page_packed(page->out, column_names[column], values + column * excerpt->count,
			    count);
	table_release(&indices);
	free(values);
}

static void put_excerpt(struct page *page, const struct excerpt *excerpt)
{
	page_enter(page->out, NULL, '{');
	page_integer(page->out, "focus", page_time(page, excerpt->focus));
	page_integer(page->out, "from", page_time(page, excerpt->span.from));
	page_integer(page->out, "to", page_time(page, excerpt->span.to));
	page_integer(page->out, "missing", excerpt->is_missing);
	page_integer(page->out, "cut", excerpt->is_cut);
	put_visits(page, excerpt);
	page_leave(page->out, '}');
}

/* Write one excerpt for each finding, in the order of the findings. */
void page_frames(struct page *page)
{
	page_allow(page->out, FRAME_BYTES);
	page_enter(page->out, "excerpts", '[');
	for (size_t i = 0; i < page->report->excerpt_count; i++) {
		size_t mark = page_mark(page->out);

		put_excerpt(page, &page->report->excerpts[i]);
		if (!page_keep(page->out, mark))
			break;
	}
	page_leave(page->out, ']');
}
