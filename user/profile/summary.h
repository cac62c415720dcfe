/* SPDX-License-Identifier: MIT */
/*
 * A profile's figures, arranged as a report shows them. docs/reference/figures.md defines each one.
 */
#ifndef PROFILE_SUMMARY_H
#define PROFILE_SUMMARY_H

#include "model/event.h"
#include "profile/call_tree.h"

/* The frames and packets that a row lost to one cause. */
struct loss {
	uint64_t frames, packets;
};

/* Times are milliseconds. A figure without data is NAN. */
struct figures {
	uint64_t counter, completed, dropped, ongoing, unknown, unmatched, late;
	uint64_t timed, repeated;
	bool hides_drops; /* so @dropped and @counter hold only what was seen */
	struct loss losses[CAUSE_COUNT]; /* their frames add up to @dropped */
	double latency, minimum_latency, maximum_latency;
	double p50_latency, p90_latency, p99_latency, p999_latency;
	double fps, capacity_fps, utilization, longest_stall;
	double running_time, cpu_wait_time, blocked_time;
	double cycles, user_cycles; /* for each frame */
	double own_time,
		/*
		 * Only for nested spans: their summed time, without and with the spans inside them.
		 */
		total_time;
};

/* Some of a stage's frames, chosen by their latencies. */
struct frame_group {
	double frames; /* zero if the stage has too few to choose from */
	double latency; /* their mean, in ns */
	struct call_tree tree; /* the mean for one frame */
};

/* The sampled call stacks of a row. */
struct stack_summary {
	struct call_tree all;
	/* From here on, only for a stage or a path. */
	uint64_t samples;
	struct frame_group slowest; /* the slowest 1% of its frames, and at least one */
	struct frame_group usual; /* the middle half */
	struct call_tree
		longest; /* of the frame with the most samples, which may never have ended */
	struct stack_summary *next; /* the summary's own list */
};

struct stream_summary {
	const char *name;
	struct figures figures;
	const struct stack_summary *stacks; /* NULL without samples */
};

/* What a stage does, and where. Each hash is equal for stages that are alike in that way. */
struct role {
	uint64_t job; /* its factory or name, and those of its neighbours */
	uint64_t place; /* its job, and every job on the way to it */
	bool by_name; /* nothing but its name says what it does */
	bool is_last; /* it feeds no stage */
	bool leaves_bin; /* it feeds one outside its bin */
	uint32_t inputs_in_bin, outputs_in_bin; /* its neighbours there that have frames */
};

struct process_summary {
	const char *name;
	uint32_t stage;
	uint32_t flags; /* enum stage_flag */
	const char *factory, *bin; /* as in struct stage_name */
	uint8_t origin;
	struct role role;
	struct figures figures;
	struct stack_summary *stacks; /* NULL without samples */
	struct stream_summary *streams; /* by name, with numbers in numeric order */
	size_t stream_count;
};

struct module_summary {
	const char *name;
	struct process_summary *processes; /* in flow order */
	size_t process_count;
	const struct stack_summary
		*calls; /* the tree of its nested spans, if it was asked for; or NULL */
};

struct gauge_summary {
	const char *name, *unit;
	uint32_t stage;
	uint64_t samples;
	double mean;
	int64_t minimum, maximum, last;
};

/* A stream that fares worse than its peers, and where. */
struct outlier {
	const char *stream, *module; /* the summary's own strings */
	uint32_t stage;
	const char *symptom; /* slow, drops, hangs, pauses, absent, sparse or waits */
	double rate; /* of its frames there, or NAN */
	char reason[128]; /* a sentence, which quotes no name */
};

struct pipeline_summary {
	const char *name;
	struct module_summary *modules; /* in flow order */
	size_t module_count;
	struct process_summary *overall; /* or NULL */
	const struct stack_summary
		/* The samples that lay in the overall stage and in no other; or NULL. */
		*between_stages;
	struct gauge_summary *gauges; /* those with a value in the window */
	size_t gauge_count;
	const char *bottleneck; /* a module's name, or NULL */
	char *reason; /* with a bottleneck, the evidence: a sentence, which may quote names */
	struct outlier *outliers; /* by stream, and then as frames flow */
	size_t outlier_count, outlier_capacity;
};

/* A stage, as a path or an edge names it. */
struct stage_label {
	const char *pipeline, *module, *process, *bin;
	uint32_t stage;
	uint64_t place; /* in a path, that of its role */
};

struct edge_summary {
	struct stage_label from, to;
	bool declared; /* or else inferred from the frames */
};

struct path_part {
	struct stage_label label; /* between stages it has no module and no process */
	double latency;
};

/* The stage of @part, or for time between stages the one after it, which every such part has. */
static inline const struct stage_label *path_part_stage(const struct path_part *part)
{
	return &part[!part->label.module].label;
}

/* The way from one source to one final sink. docs/reference/figures.md has the rules. */
struct path_summary {
	const char *stream;
	uint32_t stream_id;
	struct stage_label from, to;
	struct figures figures;
	struct path_part *parts; /* as frames flow */
	size_t part_count;
	/* Frames come from, or go on to, somewhere that the trace has no evidence of. */
	bool open_start, open_end;
	/* It ends on another board, so that its latency may be off by @clock_error, or NAN. */
	bool crosses_boards;
	double clock_error;
	double growth; /* of its latency for each unit of time, if that is steady; or else zero */
	/* Borrowed from the profile, and valid as long as that is. */
	const struct histogram *latencies;
	const struct stack_summary
		*stacks; /* of its frames in all its stages; NULL without samples */
	/* With those, the part in which its slowest frames lose the most time to the usual ones. */
	struct slowest_part {
		struct stage_label stage; /* without a module if there is none */
		bool is_before; /* the part is the time in no stage before that */
		double extra; /* ns for each frame */
	} slowest_part;
};

/* One time in which an output gave no frame. A finding may stand for several. */
struct stall_summary {
	int64_t from, to; /* ns, on the events' clock */
	uint32_t stage, stream;
};

struct summary {
	/* Both within the window. */
	uint64_t events;
	uint64_t lost_events;
	uint64_t probe_gaps; /* times without the probes, in which nothing counted the calls */
	uint64_t uncounted_gaps; /* times in which a process went unrecorded */
	uint64_t pauses; /* times between flight dumps, which the rates leave out */
	struct pipeline_summary *pipelines; /* by name */
	size_t pipeline_count;
	/* The samples that lay in no stage. NULL unless the trace has stacks. */
	const struct stack_summary *outside_stages;
	struct stack_summary *stack_summaries; /* all of them */
	/* From here on, analysis_summarize() fills them in. */
	struct edge_summary *edges;
	size_t edge_count;
	struct path_summary *paths; /* by stream */
	size_t path_count;
	uint64_t
		broken_links; /* calls of stagetrace_link() that named a frame which no stage saw */
	uint64_t frames_past_paths; /* frames that are in no path, because MAX_PATHS was reached */
	uint64_t frames_past_inputs; /* frames with more inputs than can be followed back */
	struct finding *findings; /* see analysis/finding.h */
	size_t finding_count, finding_capacity;
	struct prediction *what_if; /* or NULL; see analysis/what_if/what_if.h */
	struct stall_summary *stalls; /* the longest first */
	size_t stall_count, stall_capacity;
};

/* Whether any frame or packet came to the row. */
bool figures_are_used(const struct figures *figures);

bool figures_have_losses(const struct figures *figures);

/* Equal for pipelines that have the same stages in the same places, whatever their names. */
uint64_t pipeline_shape(const struct pipeline_summary *pipeline);

/* A tree of these @times, which the summary owns. NULL when out of memory. */
struct stack_summary *summary_add_stacks(struct summary *summary, const struct stacks *stacks,
					 const struct stack_time *times, size_t count);

/* Whether its stages are another producer's nested spans. */
bool pipeline_is_nested(const struct pipeline_summary *pipeline);

void summary_release_paths(struct summary *summary);

/* Leaves it empty. */
void summary_release(struct summary *summary);

#endif
