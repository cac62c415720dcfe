/* SPDX-License-Identifier: MIT */
/* Turns a pipeline's figures into the labelled rows and formatted cells of a table. */
#ifndef FORMATS_REPORT_ROWS_H
#define FORMATS_REPORT_ROWS_H

#include <stdbool.h>

#include "base/units.h"
#include "formats/report/figure.h"
#include "model/names.h"
#include "profile/summary.h"

struct row {
	char label[2 * NAMES_MAX_LENGTH + 32]; /* untrusted */
	int depth;
	const struct figures *figures; /* NULL for a module that only heads its processes */
	const struct process_summary *process; /* likewise */
	const char *module; /* NULL for the pipeline as a whole */
	uint32_t flags; /* enum stage_flag */
	bool is_stream;
	bool is_queue;
	bool is_overall;
	bool is_bottleneck; /* belongs to the module at fault */
};

struct row_visitor {
	void (*visit)(void *context, const struct row *row);
	void *context;
	bool streams; /* add a row for each stream */
	bool flat; /* no headings: each stage's label names its module too */
	bool used_only; /* leave out the modules that saw no frame */
};

/* Visit the rows in the order in which frames flow, and the pipeline as a whole last. */
void rows_walk(const struct pipeline_summary *pipeline, const struct row_visitor *visitor);

/*
 * The label of a stage outside a table: "detect", "detect/INPUT_QUEUE", or "OVERALL" if there is no
 * @module.
 */
void rows_label(char *label, size_t size, const char *module, const char *process);

/* A figure as people read it: "12.5 ms", "-" without data, or "?" if it is withheld. */
struct units_text row_cell(const struct row *row, const struct figure *figure);

/* Whether @figure does not apply to @row. For example, a queue has no capacity in FPS. */
bool row_lacks(const struct row *row, const struct figure *figure);

/* Whether its cell is of packets or chunks, and so gets a "*". */
bool row_counts_pieces(const struct row *row, const struct figure *figure);

/* What a row may show that needs a line in the key under its table. */
enum row_mark {
	ROW_UNLINKED,
	ROW_HIDES_DROPS,
	ROW_UNTIMED,
	ROW_PIECES,
	ROW_MARK_COUNT,
};

extern const char *const row_mark_keys[ROW_MARK_COUNT];

/* A bit for each enum row_mark that it has. */
unsigned int row_marks(const struct row *row);

#endif
