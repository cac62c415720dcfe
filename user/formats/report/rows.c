// SPDX-License-Identifier: MIT
#include "formats/report/rows.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/util.h"

const char *const row_mark_keys[ROW_MARK_COUNT] = {
	[ROW_UNLINKED] =
		"Unlinked: fed from outside. The time before it is unknown, and end to end starts there.",
	[ROW_HIDES_DROPS] =
		"? for Dropped: the stage can drop frames unseen, so their number is not known.",
	[ROW_UNTIMED] =
		"? for a latency: under half of the row's frames could be timed, so it would mislead.",
	[ROW_PIECES] = "* This row counts packets or chunks of bytes, not whole frames.",
};

static void visit_stage(const struct row_visitor *visitor, struct row *row,
			const struct process_summary *process)
{
	row->figures = &process->figures;
	row->flags = process->flags;
	row->process = process;
	visitor->visit(visitor->context, row);

	row->depth++;
	row->is_stream = true;
	for (size_t i = 0; visitor->streams && i < process->stream_count; i++) {
		const struct stream_summary *stream = &process->streams[i];

		snprintf(row->label, sizeof(row->label), "- %s",
			 *stream->name ? stream->name : "(unnamed)");
		row->figures = &stream->figures;
		visitor->visit(visitor->context, row);
	}
}

static const char *stage_note(uint32_t flags)
{
	if (flags & STAGE_LOAD)
		return " (load)";
	return flags & STAGE_UNLINKED ? " (unlinked)" : "";
}

static void visit_module(const struct row_visitor *visitor, const struct module_summary *module,
			 bool is_bottleneck)
{
	bool alone = module->process_count == 1, nested = !alone && !visitor->flat;
	struct row row = { .is_bottleneck = is_bottleneck };

	if (nested) {
		snprintf(row.label, sizeof(row.label), "%s", module->name);
		visitor->visit(visitor->context, &row);
	}
	for (size_t i = 0; i < module->process_count; i++) {
		const struct process_summary *process = &module->processes[i];
		const char *note = stage_note(process->flags);
		bool is_queue = !strcmp(process->name, NAMES_QUEUE_PROCESS);

		row = (struct row){ .depth = nested,
				    .module = module->name,
				    .is_queue = is_queue,
				    .is_bottleneck = is_bottleneck && !is_queue &&
						     !(process->flags & STAGE_LOAD) };
		if (nested)
			snprintf(row.label, sizeof(row.label), "%s%s", process->name, note);
		else if (alone && (is_queue || !strcmp(process->name, "PROCESS")))
			snprintf(row.label, sizeof(row.label), "%s%s%s", module->name,
				 is_queue ? " (wait)" : "", note);
		else
			snprintf(row.label, sizeof(row.label), "%s/%s%s", module->name,
				 process->name, note);
		visit_stage(visitor, &row, process);
	}
}

static bool module_is_used(const struct module_summary *module)
{
	for (size_t i = 0; i < module->process_count; i++)
		if (module->processes[i].stream_count)
			return true;
	return false;
}

void rows_walk(const struct pipeline_summary *pipeline, const struct row_visitor *visitor)
{
	for (size_t i = 0; i < pipeline->module_count; i++)
		if (!visitor->used_only || module_is_used(&pipeline->modules[i]))
			visit_module(visitor, &pipeline->modules[i],
				     pipeline->bottleneck && !strcmp(pipeline->bottleneck,
								     pipeline->modules[i].name));
	if (pipeline->overall) {
		struct row row = { .is_overall = true };

		snprintf(row.label, sizeof(row.label), "%s", pipeline->overall->name);
		visit_stage(visitor, &row, pipeline->overall);
	}
}

void rows_label(char *label, size_t size, const char *module, const char *process)
{
	if (module && strcmp(process, "PROCESS") != 0)
		snprintf(label, size, "%s/%s", module, process);
	else
		snprintf(label, size, "%s", module ?: process);
}

bool row_lacks(const struct row *row, const struct figure *figure)
{
	return figure->place == PLACE_WORK &&
	       (row->is_queue || row->is_overall || row->flags & STAGE_LOAD);
}

/* A source that waits for outside input has no latency at all, so it shows "-" and not "?". */
static bool is_never_timed(const struct row *row)
{
	return row->flags & STAGE_UNLINKED && !row->figures->timed;
}

struct units_text row_cell(const struct row *row, const struct figure *figure)
{
	double value = figure_shown(figure, row->figures);
	struct units_text cell = { "-" };

	if (figure_is_withheld(figure, row->figures) &&
	    (figure->unit != FIGURE_TIME || !is_never_timed(row)))
		return (struct units_text){ "?" };
	if (isnan(value))
		return cell;
	switch (figure->unit) {
	case FIGURE_COUNT:
		return units_count(figure_count(figure, row->figures));
	case FIGURE_TIME:
		return units_time(value * NS_PER_MS);
	case FIGURE_RATE:
		return units_number(value);
	default:
		snprintf(cell.text, sizeof(cell.text), "%.0f%%", 100 * value);
		return cell;
	}
}

bool row_counts_pieces(const struct row *row, const struct figure *figure)
{
	return row->flags & STAGE_PIECES &&
	       (FIGURE_IS(figure, completed) || FIGURE_IS(figure, fps));
}

unsigned int row_marks(const struct row *row)
{
	bool untimed =
		row->figures && figures_are_mostly_untimed(row->figures) && !is_never_timed(row);

	return !!(row->flags & STAGE_UNLINKED) << ROW_UNLINKED |
	       !!(row->flags & STAGE_HIDES_DROPS) << ROW_HIDES_DROPS | untimed << ROW_UNTIMED |
	       !!(row->flags & STAGE_PIECES) << ROW_PIECES;
}
