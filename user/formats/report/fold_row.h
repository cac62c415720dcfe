/* SPDX-License-Identifier: MIT */
/*
 * Computes the figures of a row that stands for several stages. A figure that cannot be derived
 * correctly from theirs is NAN.
 */
#ifndef FORMATS_REPORT_FOLD_ROW_H
#define FORMATS_REPORT_FOLD_ROW_H

#include "profile/summary.h"

/*
 * Add to @row a stage that does the same job in parallel. The counts and the mean then cover both.
 * Each other figure is the worse of the two.
 */
void fold_row_add_similar(struct process_summary *row, const struct process_summary *similar);

/*
 * Make a bin's row from the modules in it. Returns false if one row would hide something: it counts
 * either frames or packets, and the other kind was dropped in the bin or leaves it too.
 */
bool fold_row_of_bin(struct process_summary *row, const struct module_summary *const *modules,
		     size_t count);

#endif
