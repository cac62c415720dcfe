/* SPDX-License-Identifier: MIT */
/* One pass over the selected part of a trace. Failures leave their message in the trace. */
#ifndef READER_QUERY_H
#define READER_QUERY_H

#include "reader/alignment.h"
#include "analysis/slowest.h"

struct query {
	struct stagetrace_trace *owner;
	struct alignment alignment;
	struct trace *trace;
	const char *name; /* for messages */
	struct filter filter;
	int other_streams; /* the id of NAMES_OTHER_STREAMS */
	bool windowed;
	struct window window, iterations;
	struct window span; /* the times that the pass should go through, if they are known */
	/* A second pass without the filter, whose names the paths point into; or NULL. */
	struct query *unfiltered;
};

/* @iterations is the window of the owner's selected iterations, if it has any. See selection.h. */
int query_open_with(struct query **query, struct stagetrace_trace *owner, struct filter filter,
		    struct window iterations);
void query_close(struct query *query);

/* Whether some input can be read only once. */
bool query_has_pipe(const struct query *query);

/* Pass every event to @sink, which fails as profile_write() does, or with -EIO to stop early. */
int query_replay(struct query *query, struct event_sink sink);

/* What to do besides profiling. All zeroes is nothing. */
struct query_extras {
	struct visit_observer observer;
	struct route_observer route_observer;
	struct event_sink sink; /* sees the events before the profile does */
	struct slowest *slowest; /* is given the lineage that its visits belong to */
	bool keeps_calls; /* see profile_keep_calls() */
	bool predicts; /* what fixing each bottleneck would gain, and the owner's what-if */
};

/*
 * Replay into a profile, and conclude. The caller releases @summary, which borrows from the query,
 * also after a failure.
 */
int query_summarize(struct query *query, const struct query_extras *extras,
		    struct summary *summary);

/* The same, but without concluding. */
int query_profile(struct query *query, const struct query_extras *extras, struct summary *summary);

/* After a replay: withdraw findings that a filter has made unsound, and note the warnings. */
int query_conclude(struct query *query, struct summary *summary);

/* The part of the recording that the window covers, once it has been replayed. */
struct window query_extent(const struct query *query);

/* A filter hides part of the load on the stages that it keeps. */
static inline bool query_is_partial(const struct query *query)
{
	return query->filter.module || query->filter.stream || query->filter.device;
}

#endif
