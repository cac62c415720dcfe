/* SPDX-License-Identifier: MIT */
/*
 * How stages, paths and findings changed between two traces, and whether that is more than noise.
 */
#ifndef ANALYSIS_DIFF_H
#define ANALYSIS_DIFF_H

#include "analysis/hot_spots.h"
#include "profile/series.h"

/* One of the two traces that are compared. */
struct change_side {
	const struct summary *summary;
	const struct series *series;
};

enum change_fault {
	CHANGE_LATENCY = 1 << 0,
	CHANGE_RATE = 1 << 1,
	CHANGE_DROPS = 1 << 2,
	CHANGE_GONE = 1 << 3,
	CHANGE_TAIL = 1 << 4,
};

/* How one stage or path changed. The strings and figures are borrowed from the summaries. */
struct change {
	const char *pipeline, *module, *process; /* @module is NULL for the whole pipeline */
	const struct path_summary *path; /* NULL for a stage; a path has its names in here */
	const struct figures *before, *after; /* either is NULL if it is only in the other */
	bool judged; /* both have enough frames to tell a change in latency from noise */
	bool slight; /* its latency rose, but by no more than a rerun may differ */
	unsigned int faults;
	struct spot_growth growth; /* the function that grew, if both traces have stacks */
	/* Of a path in both: the later one's part that grew most, or NULL, and by how many ms. */
	const struct path_part *grown_part;
	double part_growth;
};

/* A fault that only one trace has, or a stall that both have and that has grown. */
struct finding_change {
	const struct summary *summary;
	size_t index;
	enum {
		FINDING_IS_NEW,
		FINDING_IS_LONGER,
		FINDING_IS_GONE
	} how;
	bool is_worse;
};

struct changes {
	/*
	 * The stages and then the paths, each in the earlier trace's order with the new ones last.
	 */
	struct change *list;
	size_t count, stage_count;
	struct finding_change *findings;
	size_t finding_count;
};

/*
 * Faults are changes for the worse of over @percent. Gives 0 or -ENOMEM. changes_release() follows
 * in any case.
 */
int changes_find(struct changes *changes, struct change_side before, struct change_side after,
		 double percent);
void changes_release(struct changes *changes);

bool changes_are_worse(const struct changes *changes);
bool changes_are_judged(const struct changes *changes);

#endif
