/* SPDX-License-Identifier: MIT */
/* The figures of one row that stands for several stages. Each is right, or else NAN. */
#ifndef FORMATS_REPORT_FOLD_ROW_H
#define FORMATS_REPORT_FOLD_ROW_H

#include "profile/summary.h"

/*
 * Add a stage that works beside @row. Counts and the mean cover both; the rest are the worse one's.
 */
void fold_row_add_like(struct process_summary *row, const struct process_summary *like);

/* The row of a bin, from the modules in it. False if it would have to hide a drop. */
bool fold_row_of_bin(struct process_summary *row, const struct module_summary *const *modules,
		     size_t count);

#endif
