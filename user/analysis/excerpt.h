/* SPDX-License-Identifier: MIT */
/*
 * An excerpt: the single visits around the moment that shows a finding best, in the stages that
 * its frames pass. The findings are known only at the end of a trace, so the latest visits are kept
 * until then, and the reader goes back for any others.
 */
#ifndef ANALYSIS_EXCERPT_H
#define ANALYSIS_EXCERPT_H

#include "analysis/finding.h"
#include "profile/curves.h"

struct excerpt_visit {
	int64_t begin, end, key;
	uint32_t stage, stream;
	uint32_t thread; /* zero if it began on one and ended on another */
	uint8_t fate; /* enum frame_fate */
	bool timed;
};

/* All zeroes is an empty one. */
struct latest_visits {
	struct excerpt_visit *ring;
	uint64_t count;
	int64_t forgotten_until; /* if the ring has wrapped, the latest end that it has lost */
	int status; /* 0 or -ENOMEM */
};

struct excerpt {
	size_t finding; /* its index in the summary */
	int64_t focus;
	struct window span; /* it has every visit of its stages that reaches into this */
	bool is_missing; /* the visits of @span were no longer among the latest */
	bool is_cut; /* more were under way at once than it may hold */
	bool *stages; /* by id */
	size_t stage_count;
	struct excerpt_visit *visits;
	size_t count, wanted;
};

static inline struct excerpt_visit excerpt_visit_of(const struct visit *visit)
{
	bool moved = visit->opened.seen && visit->opened.thread != visit->thread;
	int64_t begin = visit->timed ? visit->begin : visit->end;

	return (struct excerpt_visit){ .begin = MIN(begin, visit->end),
				       .end = visit->end,
				       .key = visit->key,
				       .stage = visit->stage,
				       .stream = visit->stream,
				       .thread = moved ? 0 : visit->thread,
				       .fate = visit->fate,
				       .timed = visit->timed };
}

void latest_visits_add(struct latest_visits *latest, const struct excerpt_visit *visit);
void latest_visits_release(struct latest_visits *latest);

/* What an excerpt is chosen from. */
struct excerpt_source {
	const struct names *names;
	const struct summary *summary;
	const struct curves *curves;
	const struct latest_visits *latest;
	struct window extent;
};

/*
 * Choose the time and the stages for a finding, and take up to @wanted of the latest visits. If
 * @is_missing is then set, the caller must read the visits of @span again and pass them to
 * excerpt_add(). Returns 0 or -ENOMEM. Call excerpt_release() in either case.
 */
int excerpt_init(struct excerpt *excerpt, const struct excerpt_source *source, size_t finding,
		 size_t wanted);

/* Add a visit. If the excerpt then has too many, its span shrinks around the focus. */
void excerpt_add(struct excerpt *excerpt, const struct excerpt_visit *visit);

/* Put its visits in the order of their begins. */
void excerpt_finish(struct excerpt *excerpt);

void excerpt_release(struct excerpt *excerpt);

#endif
