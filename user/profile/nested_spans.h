/* SPDX-License-Identifier: MIT */
/*
 * The figures for nested spans that were imported from another tool's trace, such as a Chrome JSON
 * file. They are calls and not frames. They come in time order, each with a key of its own, so they
 * need no lineage. A row here takes far less memory than a struct stage, because a framework's
 * trace can have a hundred thousand names.
 */
#ifndef PROFILE_NESTED_SPANS_H
#define PROFILE_NESTED_SPANS_H

#include "lineage/state.h"
#include "profile/summary.h"

struct nested_spans;

/*
 * It takes its names, its window and its observer from @lineage. With @keeps_tree, it also sums the
 * time by caller. NULL when out of memory.
 */
struct nested_spans *nested_spans_new(const struct lineage *lineage, bool keeps_tree);
void nested_spans_free(struct nested_spans *spans);

/* Take an EVENT_BEGIN, which has a @track, or an EVENT_END. Gives 0 or -ENOMEM. */
int nested_spans_take(struct nested_spans *spans, const struct event *event);

/* Before any figures: count the time that open spans are known to have had. */
void nested_spans_settle(struct nested_spans *spans);

/* Tell the observer of the spans that never ended. */
void nested_spans_finish(const struct nested_spans *spans);

/*
 * Each returns 0 or -ENOMEM. nested_spans_trees() gives each module its tree of calls, and needs
 * the summary's rows to be filled in first.
 */
int nested_spans_figures(const struct nested_spans *spans, uint32_t stage, struct figures *figures);
int nested_spans_streams(const struct nested_spans *spans, struct process_summary *process);
int nested_spans_trees(const struct nested_spans *spans, struct summary *summary);

#endif
