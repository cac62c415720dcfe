/* SPDX-License-Identifier: MIT */
/*
 * The functions in which a stage's time goes. That a thread slept in clock_nanosleep() says little.
 * So a function of the system or of a Python library is listed separately for each of the program's
 * functions that called it. So is one without a name, if Python code called it.
 */
#ifndef ANALYSIS_HOT_SPOTS_H
#define ANALYSIS_HOT_SPOTS_H

#include "profile/summary.h"

struct hot_spot {
	struct function_name function;
	struct function_name other; /* that caller, or the GIL's holder. It may have no name. */
	struct call_time self;
	struct function_name holder_caller; /* if the holder is a library's, likewise for that */
};

/* Largest first. The caller frees @items. */
struct hot_spots {
	struct hot_spot *items;
	size_t count;
};

/* Gives 0 or -ENOMEM. */
int hot_spots_find(struct hot_spots *spots, const struct call_tree *tree);

/* What a frame spent at one spot, in ns, in two traces or in two groups of frames. */
struct spot_growth {
	struct hot_spot spot; /* without a name if nothing grew */
	double before, after;
};

/*
 * The spot whose time for each frame has grown the most, if by more than the sampling's noise.
 * Either row may lack stacks. Both give 0 or -ENOMEM.
 */
int hot_spots_grown(struct spot_growth *growth, const struct process_summary *before,
		    const struct process_summary *after);

/* Likewise from the usual frame to the slowest, if that explains much of their difference. */
int hot_spots_of_slowest(struct spot_growth *growth, const struct stack_summary *stacks);

/*
 * How much of the slowest frames' extra time has no samples, if that is much of it; or else zero.
 * No thread ran or slept for a frame then, so it waited for a CPU or lay in a queue or a codec.
 */
double hot_spots_unsampled_in_slowest(const struct stack_summary *stacks);

/* Whether the slowest frames take much longer than the usual ones. */
bool hot_spots_slowest_stand_out(const struct stack_summary *stacks);

struct spot_text {
	char text[384];
};

/* Such as "post (app.py:12)" or "read in load_model". The names in it are untrusted. */
struct spot_text hot_spot_text(const struct hot_spot *spot);

#endif
