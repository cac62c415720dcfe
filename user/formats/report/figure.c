// SPDX-License-Identifier: MIT
#include "formats/report/figure.h"

#include <math.h>

#include "formats/number.h"
#include "model/names.h"

/* A rate is not shown if it would be based on fewer frames than this. */
#define MIN_RATED_FRAMES 5

#define FIELD(name) #name, offsetof(struct figures, name)

const struct figure figure_list[FIGURE_TOTAL] = {
	{ FIELD(counter), FIGURE_COUNT, PLACE_NONE, NULL, NULL },
	{ FIELD(completed), FIGURE_COUNT, PLACE_MAIN, "Frames", NULL,
	  "the frames that completed the stage" },
	{ FIELD(dropped), FIGURE_COUNT, PLACE_MAIN, "Dropped", NULL,
	  "the frames that were dropped in it" },
	{ FIELD(ongoing), FIGURE_COUNT, PLACE_EXCEPTION, "Ongoing",
	  "still in the stage at the end; not counted above" },
	{ FIELD(unknown), FIGURE_COUNT, PLACE_EXCEPTION, "Unknown",
	  "the tracer lost track of them; counted neither as frames nor as drops" },
	{ FIELD(unmatched), FIGURE_COUNT, PLACE_EXCEPTION, "Unmatched",
	  "ended with no recorded begin; counted as frames, but not timed" },
	{ FIELD(late), FIGURE_COUNT, PLACE_EXCEPTION, "Late",
	  "were taken for drops and then ended; counted as frames, with their true latency" },
	{ FIELD(latency), FIGURE_TIME, PLACE_MAIN, "Mean", NULL,
	  "the mean time of a frame in that stage alone: for a queue its wait, and for OVERALL its time from end to end" },
	{ FIELD(minimum_latency), FIGURE_TIME, PLACE_NONE, NULL, NULL },
	{ FIELD(p50_latency), FIGURE_TIME, PLACE_SPARE, "p50", NULL,
	  "half of the frames took no longer than this" },
	{ FIELD(p90_latency), FIGURE_TIME, PLACE_NONE, NULL, NULL },
	{ FIELD(p99_latency), FIGURE_TIME, PLACE_MAIN, "p99", NULL,
	  "99 in 100 frames took no longer than this" },
	{ FIELD(p999_latency), FIGURE_TIME, PLACE_NONE, NULL, NULL },
	{ FIELD(maximum_latency), FIGURE_TIME, PLACE_MAIN, "Max", NULL,
	  "the time of the slowest frame" },
	{ FIELD(fps), FIGURE_RATE, PLACE_MAIN, "FPS", NULL,
	  "the frames that it delivered each second" },
	{ FIELD(cycles), FIGURE_RATE, PLACE_OPTIONAL, "Cycles", NULL,
	  "the CPU cycles that it spent on a frame" },
	{ FIELD(user_cycles), FIGURE_RATE, PLACE_OPTIONAL, "User cycles", NULL,
	  "the CPU cycles that it spent on a frame, outside the kernel" },
	{ FIELD(capacity_fps), FIGURE_RATE, PLACE_WORK, "Capacity",
	  "the FPS that a stage would reach if it were always busy" },
	{ FIELD(utilization), FIGURE_SHARE, PLACE_WORK, "Busy", NULL,
	  "the share of the time in which it worked" },
	{ FIELD(longest_stall), FIGURE_TIME, PLACE_NONE, "Longest stall", NULL,
	  "the longest time between two of its frames" },
	{ FIELD(running_time), FIGURE_TIME, PLACE_SPLIT, "Running", NULL,
	  "the mean time that a frame had a CPU for" },
	{ FIELD(cpu_wait_time), FIGURE_TIME, PLACE_SPLIT, "CPU wait",
	  "ready to run, but other work had the CPU" },
	{ FIELD(blocked_time), FIGURE_TIME, PLACE_SPLIT, "Blocked",
	  "asleep, or waiting for a lock, a device or input. Each is the mean for a frame" },
	{ FIELD(timed), FIGURE_COUNT, PLACE_NONE, NULL, NULL },
	{ FIELD(repeated), FIGURE_COUNT, PLACE_EXCEPTION, "Repeated",
	  "copies of earlier frames that the stage added; counted as frames" },
	{ FIELD(own_time), FIGURE_TIME, PLACE_OPTIONAL, "Own", NULL,
	  "the time of all its spans, without that of the spans inside them" },
	{ FIELD(total_time), FIGURE_TIME, PLACE_OPTIONAL, "Total", NULL,
	  "the time of all its spans, with that of the spans inside them" },
};

uint64_t figure_count(const struct figure *figure, const struct figures *figures)
{
	return *(const uint64_t *)((const char *)figures + figure->offset);
}

double figure_value(const struct figure *figure, const struct figures *figures)
{
	double value;

	if (figures->hides_drops && (FIGURE_IS(figure, dropped) || FIGURE_IS(figure, counter)))
		return NAN;
	if (figure->unit == FIGURE_COUNT)
		return figure_count(figure, figures);
	value = *(const double *)((const char *)figures + figure->offset);
	return isfinite(value) ? value : NAN;
}

bool figures_are_mostly_untimed(const struct figures *figures)
{
	return figures->timed * 2 < figures->completed;
}

bool figure_is_withheld(const struct figure *figure, const struct figures *figures)
{
	if (FIGURE_IS(figure, dropped))
		return figures->hides_drops;
	return figure->unit == FIGURE_TIME && !FIGURE_IS(figure, longest_stall) &&
	       !FIGURE_IS(figure, own_time) && !FIGURE_IS(figure, total_time) &&
	       figures_are_mostly_untimed(figures);
}

double figure_shown(const struct figure *figure, const struct figures *figures)
{
	bool is_rate = FIGURE_IS(figure, fps) || figure->place == PLACE_WORK;

	if (figure_is_withheld(figure, figures) ||
	    (is_rate && figures->completed < MIN_RATED_FRAMES))
		return NAN;
	return figure_value(figure, figures);
}

struct figures figures_shown(const struct figures *figures)
{
	struct figures shown = *figures;

	for_each_figure(figure)
		if (figure->unit != FIGURE_COUNT)
			*(double *)((char *)&shown + figure->offset) =
				figure_shown(figure, figures);
	return shown;
}

void figure_print(FILE *out, const struct figure *figure, const struct figures *figures,
		  const char *absent)
{
	double value = figure_value(figure, figures);

	if (isnan(value))
		fputs(absent, out);
	else if (figure->unit == FIGURE_COUNT)
		number_print_count(out, figure_count(figure, figures));
	else
		number_print_real(out, value);
}

double figure_lost_frames(const struct figures *figures, enum drop_cause cause)
{
	uint64_t frames = figures->losses[cause].frames;

	return frames || !figures->hides_drops ? (double)frames : NAN;
}

const char *figure_subject(const struct process_summary *process)
{
	return process->flags & STAGE_PIECES ? "pieces" : "frames";
}
