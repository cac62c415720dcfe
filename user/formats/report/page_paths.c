// SPDX-License-Identifier: MIT
/* The paths and the slowest frames, each as the lines of a waterfall. */
#include <math.h>

#include "formats/report/slowest_report.h"
#include "formats/report/page_parts.h"
#include "formats/report/path_rows.h"

#define FOLDED_PATH_BYTES (50 << 10)
#define PATH_BYTES (70 << 10)
#define SLOW_FRAME_BYTES (70 << 10)

struct path_list {
	struct page *page;
	size_t paths; /* how many paths the rows written so far stand for */
};

/*
 * Write one line of a waterfall. Times are in ms. @begin is NAN for time that is scattered along
 * the path, and @stage is -1 for time between stages.
 */
static void put_line(struct page_buffer *out, const char *label, int64_t stage, double begin,
		     double latency, double whole)
{
	page_enter(out, NULL, '[');
	page_text(out, NULL, label);
	page_integer(out, NULL, stage);
	page_real(out, NULL, begin / whole);
	page_real(out, NULL, latency / whole);
	page_text(out, NULL, path_time(latency).text);
	page_text(out, NULL, path_share(latency, whole).text);
	page_leave(out, ']');
}

static bool put_path(void *context, const struct path_row *row)
{
	struct path_list *list = context;
	struct page_buffer *out = list->page->out;
	const struct figures *figures = &row->sum.figures;
	char remark[PATH_REMARK_SIZE];
	size_t mark = page_mark(out);
	struct path_line line;
	double begin = 0;

	page_enter(out, NULL, '{');
	page_integer(out, "index", (int64_t)row->first);
	page_integer(out, "others", (int64_t)row->others);
	page_text(out, "label", row->label);
	page_text(out, "remark", path_remark(remark, &row->sum));
	page_enter(out, "cells", '[');
	for (int i = 0; i < PATH_CELLS; i++)
		page_text(out, NULL, row->cells[i].text);
	page_leave(out, ']');
	page_enter(out, "lines", '[');
	for (size_t i = 0;
	     !figures_are_mostly_untimed(figures) && path_row_next_line(row, &i, &line);
	     begin += line.latency)
		put_line(out, line.label,
			 line.part->label.module ? (int64_t)line.part->label.stage : -1, begin,
			 line.latency, figures->latency);
	page_leave(out, ']');
	page_leave(out, '}');
	if (!page_keep(out, mark))
		return false;
	list->paths += 1 + row->others;
	return true;
}

static void put_paths(struct page *page, const char *name, const struct report *report)
{
	struct path_list list = { .page = page };

	page_enter(page->out, name, '{');
	page_enter(page->out, "rows", '[');
	path_rows_walk(report, put_path, &list);
	page_leave(page->out, ']');
	page_integer(page->out, "omitted", (int64_t)(report->summary->path_count - list.paths));
	page_leave(page->out, '}');
}

static void put_slow_frame(struct page *page, const struct slow_frame *slow_frame)
{
	double whole = (double)slow_frame_latency(slow_frame) / NS_PER_MS;
	int64_t between = slow_frame_between(slow_frame);
	struct page_buffer *out = page->out;
	char text[SLOW_FRAME_TITLE_SIZE];

	page_enter(out, NULL, '{');
	page_text(out, "label", slow_frame_title(text, page->report, slow_frame));
	page_text(out, "latency", units_time((double)slow_frame_latency(slow_frame)).text);
	page_integer(out, "from", page_time(page, slow_frame->begin));
	page_integer(out, "to", page_time(page, slow_frame->end));
	page_enter(out, "lines", '[');
	for (const struct slow_frame_hop *hop = slow_frame->hops;
	     hop < slow_frame->hops + slow_frame->hop_count; hop++) {
		const struct stage_name *stage = &page->report->names->stages[hop->stage];

		rows_label(text, sizeof(text), stage->module, stage->process);
		put_line(out, text, hop->stage,
			 (double)(hop->begin - slow_frame->begin) / NS_PER_MS,
			 (double)(hop->end - hop->begin) / NS_PER_MS, whole);
	}
	if (between && slow_frame->hop_count)
		put_line(out, SLOW_FRAME_BETWEEN, -1, NAN, (double)between / NS_PER_MS, whole);
	page_leave(out, ']');
	page_leave(out, '}');
}

static void put_slow_frames(struct page *page)
{
	size_t shown = 0;

	page_enter(page->out, "slowest", '[');
	for (; shown < page->report->slow_frame_count; shown++) {
		size_t mark = page_mark(page->out);

		put_slow_frame(page, &page->report->slow_frames[shown]);
		if (!page_keep(page->out, mark))
			break;
	}
	page_leave(page->out, ']');
	page_integer(page->out, "omitted_slowest",
		     (int64_t)(page->report->slow_frame_count - shown));
}

void page_paths(struct page *page)
{
	struct report unfolded = *page->report;

	unfolded.all = true;
	page_allow(page->out, FOLDED_PATH_BYTES);
	put_paths(page, "paths", page->report);
	page_allow(page->out, PATH_BYTES);
	put_paths(page, "all_paths", &unfolded);
	page_allow(page->out, SLOW_FRAME_BYTES);
	put_slow_frames(page);
}
