// SPDX-License-Identifier: MIT
/* The cause, the evidence and the advice of an episode. */
#include <errno.h>
#include <string.h>

#include "analysis/limit_text.h"
#include "model/wait.h"
#include "uapi/runtime_record.h"

/* A stage that takes this fraction of its threads' time is described as if it took all of it. */
#define NEARLY_ALL 0.9
/* With this many threads for each core, each waits for a third of its time. */
#define OVERSUBSCRIBED 1.5

static const struct cause {
	const char *name;
	const char *evidence; /* the words that come before the percentage, in the finding's text */
	const char *advice;
} causes[] = {
	[PART_CPU] = { "cpu", "computes for",
		       "Give it less to do (smaller frames, fewer of them, a faster setting), or spread it over more threads. 'record --stacks' shows its functions." },
	[PART_CPU_WAIT] = { "cpu_wait", "waits for a CPU for",
			    "Other work competes with it: stop that, give the program more cores, or raise its priority." },
	[PART_THROTTLED] = { "throttled", "is throttled by its cgroup's CPU quota for",
			     "Raise the quota: --cpus in Docker, limits.cpu in Kubernetes, CPUQuota in systemd." },
	[PART_BLOCKED] = { "blocked", "is blocked for",
			   "A faster CPU will not help: speed up what it waits for, or let several frames wait for that at once." },
	[PART_HELPER] = { "shared", "waits for another thread for",
			  "Speed up what they share, batch their frames, or give each its own." },
	[PART_POOL] = { "pool", "waits for a free buffer of its pool for",
			"Give the buffers back sooner, copy the frames that are kept, or make the pool larger." },
	[PART_LOCK] = { "lock", "waits for a lock for",
			"Hold that lock for less time: move the slow work out from under it." },
	[PART_GIL] = { "gil", "waits for Python's GIL for",
		       "Move the other Python work to another process, or into calls that release the GIL." },
	/* The advice depends on what the recording lacks: see remarks.c. */
	[PART_UNKNOWN] = { "unknown", NULL, "" },
};

/*
 * The part that is named as the cause. The CPU times of a thread's last moments are missing from a
 * trace, so it is enough if a third of the time is accounted for.
 */
static enum part division_largest(const struct division *division)
{
	const double *parts = division->parts;
	double own = division_own(division) - parts[PART_UNKNOWN];
	enum part largest = PART_CPU;

	if (2 * own <= parts[PART_UNKNOWN])
		return PART_UNKNOWN;
	for (int part = 0; part < PART_UNKNOWN; part++)
		if (parts[part] > parts[largest])
			largest = part;
	/* Of two threads that take turns at a lock, each has it for longer than it waits for it. */
	if (parts[PART_LOCK] >= STARVED * own)
		return PART_LOCK;
	if (largest != PART_CPU && largest != PART_CPU_WAIT)
		return largest;
	if (parts[PART_THROTTLED] >= STARVED * own)
		return PART_THROTTLED;
	return parts[PART_CPU_WAIT] >= STARVED * own ? PART_CPU_WAIT : largest;
}

/* Give the general advice for the finding's cause, unless it has a more exact one. */
static void bottleneck_advise(struct finding *finding)
{
	for (size_t i = 0; !*finding->advice && i < ARRAY_SIZE(causes); i++)
		if (!strcmp(causes[i].name, finding->cause))
			finding_advise(finding, "%s", causes[i].advice);
}

/*
 * Replace the wait for a helper thread, such as a library's worker, by what the helper did
 * meanwhile. A helper has no stage to record its waits in, so if it hardly ran, it is taken to have
 * been blocked.
 */
static struct division division_with_helper(struct division division, const struct division *helper)
{
	double waited = division.parts[PART_HELPER];
	double running = helper->parts[PART_CPU] + helper->parts[PART_CPU_WAIT] +
			 helper->parts[PART_THROTTLED];

	division.parts[PART_HELPER] = 0;
	if (4 * running < waited) {
		division.parts[PART_BLOCKED] += waited;
		return division;
	}
	for (int part = PART_CPU; part <= PART_THROTTLED; part++)
		division.parts[part] += waited * helper->parts[part] / MAX(running, 1);
	return division;
}

static const char *stage_name(const struct graph *graph, uint32_t stage)
{
	return graph->nodes[stage].name->module ?: graph->nodes[stage].name->process;
}

static void say_subject(struct finding *finding, const struct node *node)
{
	if (!strcmp(node->name->process, RUNTIME_WORKER_PROCESS))
		finding_say(finding, "The worker behind the queue of ");
	else if (!strcmp(node->name->process, "PROBE"))
		finding_say(finding, "A pad probe on ");
	finding_say(finding, "%s", node->name->module);
}

/*
 * The frames a second that a blamed stage delivered during @episode. An episode is made of whole
 * slices, so its count of frames and its time are both rough at the edges. If it spans all of the
 * stage's time, give the exact rate that the stage's row shows too.
 */
static double blame_rate(const struct blame *blame, const struct episode *episode,
			 const struct node *node)
{
	const struct stage_times *times = &node->times;
	double time = episode->time;

	if (times->last_end > times->first_begin) {
		time -= (double)(MAX(times->first_begin - episode->from, 0) +
				 MAX(episode->to - times->last_end, 0));
		if (time + SLICE_LENGTH >= (double)(times->last_end - times->first_begin) &&
		    node->figures.fps > 0)
			return node->figures.fps;
	}
	return blame->frames * NS_PER_S / (time > 0 ? time : episode->time);
}

static void say_rate(struct finding *finding, const struct node *node, double rate)
{
	finding_say(finding, "%.*f %s a second", rate < 100, rate,
		    node->name->flags & STAGE_PIECES ? "buffers" : "frames");
}

static void say_blocked(struct finding *finding, const struct division *division)
{
	int most = WAIT_UNKNOWN;

	for (int reason = 1; reason < WAIT_REASON_COUNT; reason++)
		if (division->reasons[reason] > division->reasons[most])
			most = reason;
	if (!most || 2 * division->reasons[most] <= division->parts[PART_BLOCKED])
		return;
	if (most == WAIT_SLEEP)
		finding_say(finding, ", asleep");
	else
		finding_say(finding, ", on %s", wait_words[most]);
	if (most == WAIT_PIPE)
		finding_advise(
			finding,
			"Speed up the program at the other end of that pipe. While both run, 'lsof +E -p PID' names it.");
}

/* Set the finding's cause from @division, and write what percentage of the time that takes. */
static enum part say_cause(struct finding *finding, const struct division *division)
{
	enum part part = division_largest(division);

	finding->cause = causes[part].name;
	if (part == PART_UNKNOWN)
		return part;
	finding_say(finding, " It %s %.0f%% of its time", causes[part].evidence,
		    100 * division->parts[part] /
			    (division_own(division) - division->parts[PART_UNKNOWN]));
	if (part == PART_BLOCKED)
		say_blocked(finding, division);
	return part;
}

void cause_explain(struct finding *finding, const struct division *division)
{
	if (say_cause(finding, division) != PART_UNKNOWN)
		finding_say(finding, ".");
	bottleneck_advise(finding);
}

static struct division division_by_scheduler(const struct figures *figures)
{
	return (struct division){ .parts = { [PART_CPU] = figures->running_time,
					     [PART_CPU_WAIT] = figures->cpu_wait_time,
					     [PART_BLOCKED] = figures->blocked_time } };
}

/*
 * The division to report. A recording with --sched has the scheduler's times for each frame, but
 * only as means over the whole run. They fill in a cause that the waits and samples leave unknown.
 * If @division is of the @whole_run too, they also decide among the causes that they tell apart,
 * since the samples of a short run are coarse.
 */
static struct division division_to_report(struct division division, const struct node *node,
					  bool whole_run)
{
	struct division exact = division_by_scheduler(&node->figures);
	enum part part = division_largest(&division);
	bool is_overruled = whole_run && part != division_largest(&exact) &&
			    (part == PART_CPU || part == PART_CPU_WAIT || part == PART_BLOCKED);

	return node->figures.running_time >= 0 && (part == PART_UNKNOWN || is_overruled) ? exact :
											   division;
}

void bottleneck_explain(struct finding *finding, const struct division *division,
			const struct node *node)
{
	struct division reported = division_to_report(
		division_with_helper(*division, &(struct division){ 0 }), node, true);

	cause_explain(finding, &reported);
}

static void knot_describe(struct finding *finding, const struct episode *episode,
			  const struct graph *graph)
{
	const struct blame *blame = episode_culprit(episode);
	const struct node *node = &graph->nodes[blame->stage];
	struct division division = division_to_report(
		division_with_helper(blame->division, &episode->helper), node, false);
	double own = division_own(&blame->division), all = 0;
	enum part part;

	for (size_t i = 0; i < episode->blame_count; i++)
		all += division_own(&episode->blames[i].division);
	say_subject(finding, node);
	if (episode->spared >= NO_SLACK * episode->time)
		finding_say(finding, " keeps up only because late frames are skipped");
	else if (own >= NEARLY_ALL * all)
		finding_say(finding, " never runs out of frames");
	else
		finding_say(finding, " takes the largest part, %.0f%%, of %s out of frames",
			    100 * own / all,
			    episode->threads > 1 ? "threads that never run" :
						   "a thread that never runs");
	if (finding->stream)
		finding_say(finding, " on stream %s", finding->stream);
	finding_say(finding, ", and delivers ");
	say_rate(finding, node, blame_rate(blame, episode, node));
	if (finding->stream && node->stage->stream_rows.count > 1)
		finding_say(finding, " of all streams");
	finding_say(finding, ".");
	part = say_cause(finding, &division);
	if (part == PART_POOL || part == PART_LOCK || part == PART_GIL)
		finding_say(finding, ", while %s holds %s",
			    episode->partner == NO_STAGE     ? "the program, outside any stage," :
			    episode->partner == blame->stage ? "another of its threads" :
							       stage_name(graph, episode->partner),
			    part == PART_POOL ? "the buffers" : "it");
	if (part != PART_UNKNOWN)
		finding_say(finding, ".");
}

/* When a pool is empty, blame the stage that keeps the buffers, not the one that waits for them. */
static void pool_blame_holder(struct finding *finding, const struct episode *episode,
			      const struct names *names)
{
	uint32_t holder = episode->partner;

	for (size_t i = 0; holder == NO_STAGE && i < names->stage_count; i++)
		if (names->stages[i].module && !strcmp(names->stages[i].module, "program") &&
		    !strcmp(names->stages[i].pipeline, finding->place.pipeline))
			holder = i;
	if (holder == NO_STAGE)
		return;
	finding->place = finding_place(names, holder);
	finding_chain(finding, names, holder);
}

static void shared_describe(struct finding *finding, const struct episode *episode,
			    const struct graph *graph)
{
	const struct division *division = &episode_culprit(episode)->division;
	double rate = 0;

	finding->cause = "shared";
	finding->stream = NULL;
	for (size_t i = 0; i < episode->blame_count; i++)
		for (size_t j = 0; j < episode->chain_length; j++)
			if (episode->blames[i].stage == episode->chain[j])
				rate += blame_rate(&episode->blames[i], episode,
						   &graph->nodes[episode->chain[j]]);
	finding_say(
		finding,
		"%s and %zu more take turns at one %s, which is never free. Those that it holds up deliver ",
		stage_name(graph, episode->chain[0]), episode->chain_length - 1,
		division->parts[PART_LOCK] > division->parts[PART_HELPER] ? "lock" : "thread");
	say_rate(finding, &graph->nodes[episode->chain[0]], rate);
	finding_say(finding, " in all.");
}

/* Several cameras' threads take turns at one stage. The chain then names only that stage. */
static void cameras_describe(struct finding *finding, const struct episode *episode,
			     const struct names *names)
{
	finding->cause = "shared";
	finding->stream = NULL;
	finding->chain_length = 0;
	finding_chain(finding, names, finding->place.stage);
	finding_say(finding, " The threads of %u streams take turns at it.", episode->cameras);
}

/* Whatever else runs on the board, the program's own threads would be too many for its cores. */
static bool episode_is_oversubscribed(const struct episode *episode, const struct profile *profile)
{
	return profile->millicores && episode->workers &&
	       1000 * episode->demand >= OVERSUBSCRIBED * episode->time * profile->millicores;
}

static void oversubscription_describe(struct finding *finding, const struct episode *episode,
				      const struct profile *profile)
{
	finding_say(
		finding,
		" The program oversubscribes its cores: it has %.3g, and on average %.1f threads that want one. Worker threads, such as a codec's or a runtime's, are %u of those.",
		profile->millicores / 1000.0, episode->demand / episode->time, episode->workers);
	finding_advise(
		finding,
		"Use fewer worker threads, so that all of them add up to the cores. Set -threads in FFmpeg, threads or max-threads on a GStreamer codec, intra_op_num_threads in ONNX Runtime, torch.set_num_threads(), INFERENCE_NUM_THREADS in OpenVINO, cv2.setNumThreads() or OMP_NUM_THREADS.");
}

static void source_describe(struct finding *finding, const struct episode *episode,
			    const struct node *node)
{
	finding->cause = "source";
	finding_say(finding, "%s gives ", node->name->module);
	say_rate(finding, node,
		 blame_rate(episode_culprit(episode), episode, node) /
			 (double)node->stage->stream_rows.count);
	finding_say(finding, " of the %.4g that it declares, and nothing after it holds it up.",
		    node->stage->facts.declared_fps);
	finding_advise(
		finding,
		"Look at the source itself: a camera's exposure in dim light, its link, or the program that feeds it.");
}

static void partner_describe(struct finding *finding, const struct episode *episode,
			     const struct graph *graph)
{
	const struct blame *blame = episode_culprit(episode);
	const char *waiter = stage_name(graph, episode->chain[0]);

	finding->kind = FINDING_STREAM;
	finding->cause = "holds_up";
	finding_say(finding, "%s waits for %s, which gives ", waiter,
		    stage_name(graph, blame->stage));
	say_rate(finding, &graph->nodes[blame->stage],
		 blame_rate(blame, episode, &graph->nodes[blame->stage]));
	finding_say(finding,
		    ". That holds up the other streams, and %s drops %.0f of their frames.",
		    stage_name(graph, episode->partner), episode->drops);
	finding_advise(
		finding,
		"Bring the streams to one rate, or let %s go on without an input that is late.",
		waiter);
}

/* The one stream that the knot's one thread works on in @node, or NULL. */
static const struct stream_row *knot_stream_row(const struct episode *episode,
						const struct profile *profile,
						const struct node *node)
{
	const struct share *share =
		table_get(&profile->load.shares, (uint64_t)episode->key << 32 | node->id);

	if (episode->kind != LIMIT_KNOT || episode->threads > 1 || !share || !share->one_stream)
		return NULL;
	return table_get(&node->stage->stream_rows, share->stream);
}

static int untraced_report(const struct episode *episode, const struct profile *profile,
			   const struct graph *graph, struct summary *summary)
{
	struct finding *finding =
		finding_add(summary, FINDING_UNKNOWN, NULL, profile->names, FINDING_NO_STAGE);
	const struct blame *blame = episode->blames;

	if (!finding)
		return -ENOMEM;
	while (blame->stage == NO_STAGE)
		blame++;
	finding->place.pipeline = graph->nodes[blame->stage].name->pipeline;
	finding->from = episode->from;
	finding->to = episode->to;
	finding_say(
		finding,
		"The thread that runs %s has no time to spare, and spends the largest part of it outside any stage.",
		stage_name(graph, blame->stage));
	finding_advise(
		finding,
		"Mark the rest of its loop as stages, or see its functions with 'record --stacks'.");
	return 0;
}

int episode_report(const struct episode *episode, const struct profile *profile,
		   const struct graph *graph, struct summary *summary)
{
	uint32_t stage = episode->is_shared ? episode->chain[0] : episode_culprit(episode)->stage;
	struct finding *finding;

	if (stage == NO_STAGE)
		return untraced_report(episode, profile, graph, summary);
	finding = finding_add(summary, FINDING_BOTTLENECK, NULL, profile->names, stage);
	if (!finding)
		return -ENOMEM;
	finding->from = episode->from;
	finding->to = episode->to;
	finding->stream = stream_to_blame(profile, graph, &graph->nodes[stage],
					  knot_stream_row(episode, profile, &graph->nodes[stage]));
	for (size_t i = 0; i < episode->chain_length; i++)
		finding_chain(finding, profile->names, episode->chain[i]);
	if (episode->kind == LIMIT_SOURCE)
		source_describe(finding, episode, &graph->nodes[stage]);
	else if (episode->kind == LIMIT_PARTNER)
		partner_describe(finding, episode, graph);
	else if (episode->is_shared)
		shared_describe(finding, episode, graph);
	else
		knot_describe(finding, episode, graph);
	if (!strcmp(finding->cause, causes[PART_POOL].name))
		pool_blame_holder(finding, episode, profile->names);
	if (!strcmp(finding->cause, causes[PART_CPU_WAIT].name) &&
	    episode_is_oversubscribed(episode, profile)) {
		oversubscription_describe(finding, episode, profile);
		return 0;
	}
	if (episode->cameras > 1 && !episode->is_shared &&
	    strcmp(finding->cause, causes[PART_GIL].name) != 0)
		cameras_describe(finding, episode, profile->names);
	bottleneck_advise(finding);
	return 0;
}
