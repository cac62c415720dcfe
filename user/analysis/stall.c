// SPDX-License-Identifier: MIT
#include "analysis/stall.h"

#include <errno.h>
#include <stdlib.h>

#include "analysis/limit_text.h"
#include "analysis/stall_trace.h"
#include "analysis/wait_graph.h"
#include "base/array.h"
#include "base/units.h"
#include "model/wait.h"
#include "profile/silence.h"

#define STALL_PERIODS 10
/* An output that is silent this often, and for most of its time, gives its frames in bursts. */
#define BURSTS 4
/*
 * SLOW_FRAMES stalls in a row, which fill BACK_TO_BACK of the time that they span, are not hangs
 * but the frames of a very slow stage.
 */
#define SLOW_FRAMES 3
#define BACK_TO_BACK 0.8
/* Only this many stalls are followed to their cause, the longest first. */
#define MAX_TRACED 256

static const char *const cause_names[] = {
	[STALL_HUNG] = "hung",	     [STALL_STARVED] = "starved",   [STALL_DEADLOCK] = "deadlock",
	[STALL_PREROLL] = "preroll", [STALL_KEYFRAME] = "keyframe", [STALL_PROBING] = "probing",
};

/* The stalls with one culprit and cause. @silence and @trace are those of the longest. */
struct stall {
	struct silence silence;
	struct stall_trace trace;
	int64_t from, to;
	double silent; /* the sum of their lengths */
	unsigned int times;
	bool one_stream;
};

struct collection {
	struct stall_facts facts;
	int err;
	struct stall *stalls;
	size_t count, capacity;
};

static void collect_stuck_span(void *context, const struct stuck_span *span)
{
	struct collection *collection = context;
	struct stall_facts *facts = &collection->facts;

	if (array_reserve(facts->stuck_spans, facts->stuck_span_capacity,
			  facts->stuck_span_count + 1))
		collection->err = -ENOMEM;
	else
		facts->stuck_spans[facts->stuck_span_count++] = *span;
}

static void collect_silence(struct collection *collection, const struct silence *silence)
{
	struct stall_facts *facts = &collection->facts;

	if (array_reserve(facts->silences, facts->silence_capacity, facts->silence_count + 1))
		collection->err = -ENOMEM;
	else
		facts->silences[facts->silence_count++] = *silence;
}

static int by_length(const void *left, const void *right)
{
	const struct silence *a = left, *b = right;

	return COMPARE(b->to - b->from, a->to - a->from) ?:
		       COMPARE(a->stage, b->stage)	 ?:
							   COMPARE(a->stream, b->stream);
}

/*
 * The silence that @stream_row is in at the end. Where a process had hung before the recording, the
 * frame that it holds may be seen only at the last moment, so however short that silence is, it
 * counts.
 */
static bool stream_row_last_silence(const struct profile *profile,
				    const struct stream_row *stream_row, struct silence *silence)
{
	int64_t end = profile->lineage.last_time;

	if (!silence_so_far(profile, stream_row,
			    stream_row->flow_state.first ? end : time_shift(end, SHORTEST_SILENCE),
			    silence))
		return false;
	silence->to = MIN(silence->to, end);
	return true;
}

static void collect_facts(struct collection *collection)
{
	const struct profile *profile = collection->facts.profile;
	const struct stream_row *stream_row;
	struct silence silence;

	for (size_t i = 0; i < profile->silences.count; i++)
		collect_silence(collection, &profile->silences.items[i]);
	for (size_t i = 0; i < profile->stage_count; i++)
		table_for_each(&profile->stages[i]->stream_rows, stream_row)
			if (stream_row_last_silence(profile, stream_row, &silence))
				collect_silence(collection, &silence);
	if (!collection->facts.silence_count)
		return;
	qsort(collection->facts.silences, collection->facts.silence_count, sizeof(silence),
	      by_length);
	stuck_spans_visit(&profile->stuck_spans, collect_stuck_span, collection);
}

/* The row's usual time between frames, or between bursts of them, in ns. Zero if not known. */
static double stream_row_period(const struct stream_row *stream_row)
{
	const struct flow_state *flow_state = &stream_row->flow_state;
	double frames = (double)stream_row->tally.fates[FRAME_COMPLETED],
	       span = (double)(flow_state->last - flow_state->first);

	if (flow_state->silences >= BURSTS && 2 * (double)flow_state->silent_time > span)
		return span / flow_state->silences;
	frames -= 1 + flow_state->silences;
	return frames > 1 ? (span - (double)flow_state->silent_time) / frames : 0;
}

/*
 * If the thread that holds the frame was already stuck in this stage when the recording began, the
 * silence started earlier, at an unknown time. Move its start back as far as the stuck span goes.
 */
static void silence_backdate(const struct stall_facts *facts, struct silence *silence)
{
	const struct activity_log *log = &facts->profile->activity;

	if (silence->has_period || silence->resumed || !log->count)
		return;
	for (const struct stuck_span *span = facts->stuck_spans;
	     span && span < facts->stuck_spans + facts->stuck_span_count; span++) {
		if (span->stage == silence->stage && span->to >= silence->to - SLICE_LENGTH &&
		    span->from < silence->held_since - SLICE_LENGTH / 2 &&
		    silence->held_since != INT64_MAX && span->from < log->slices[0].from) {
			silence->from = span->from;
			silence->began_earlier = true;
		}
	}
}

static bool stream_goes_on(const struct node *node, uint32_t stream)
{
	for (size_t i = 0; i < node->next_count; i++)
		if (table_get(&node->next[i]->stage->stream_rows, stream))
			return true;
	return false;
}

/*
 * A live mixer goes on without an input that has stopped, so only the mixer's own row shows that.
 */
static bool stops_at_mixer(const struct node *node, const struct silence *silence)
{
	return !stream_goes_on(node, silence->stream) && !silence->resumed && node->is_fed &&
	       node->stage->stream_rows.count > 1 && node->name->flags & STAGE_OWN_TIME;
}

/* How long @silence has to be, for a stall. */
static double stall_threshold(const struct stream_row *stream_row, const struct silence *silence)
{
	double period = silence->has_period ? stream_row_period(stream_row) : 0;

	if (silence->began_earlier)
		return STALL_WITHOUT_PERIOD - SLICE_LENGTH;
	return period > 0 ? MAX(STALL_PERIODS * period, SHORTEST_SILENCE) : STALL_WITHOUT_PERIOD;
}

static const struct stream_row *silence_stream_row(const struct stall_facts *facts,
						   const struct silence *silence)
{
	return table_get(&facts->graph->nodes[silence->stage].stage->stream_rows, silence->stream);
}

/*
 * Whether frames go on from @node to another stage. A garbage collector does not count: it
 * interrupts a frame now and then, but the frame does not go on to it.
 */
static bool node_passes_on(const struct node *node)
{
	for (size_t i = 0; i < node->next_count; i++)
		if (!stage_is_collector(node->next[i]->name))
			return true;
	return false;
}

static bool is_stall(const struct stall_facts *facts, const struct silence *silence)
{
	const struct node *node = &facts->graph->nodes[silence->stage];
	const struct stream_row *stream_row = silence_stream_row(facts, silence);

	/*
	 * No frames are expected from an output that is linked to nothing, as a camera's sound
	 * often is, or from the garbage collector.
	 */
	if ((node->stage->facts.dead_end && !stream_goes_on(node, silence->stream)) ||
	    stage_is_collector(node->name))
		return false;
	/*
	 * Only a silence at an output is a stall. A stage in the middle counts as the output of a
	 * stream that has never got past it, or that stops at it because it is a mixer.
	 */
	if (!stream_row || (node_passes_on(node) && (silence->has_period || silence->resumed) &&
			    !stops_at_mixer(node, silence)))
		return false;
	return (double)(silence->to - silence->from) >= stall_threshold(stream_row, silence);
}

/* Of the time for which the thread wanted a CPU, the fraction that it had to wait for one. */
static double stuck_span_starvation(const struct stuck_span *span)
{
	return (double)span->cpu_wait / MAX((double)span->cpu + (double)span->cpu_wait, 1);
}

/*
 * Whether a stage that seems hung was only short of CPU time. It has really hung if the time for
 * which it ran would be a stall by itself. It has also hung if it never came back, ran for over a
 * frame period, and has never taken nearly so long before.
 */
static bool lacked_only_cpu(const struct stall_facts *facts, const struct silence *silence,
			    const struct stall_trace *trace)
{
	double length = (double)(silence->to - silence->from),
	       starvation = stuck_span_starvation(&trace->stuck_span);
	double threshold = stall_threshold(silence_stream_row(facts, silence), silence);
	double longest = facts->graph->nodes[trace->culprit].figures.maximum_latency * NS_PER_MS;

	if (trace->cause != STALL_HUNG || trace->stuck_span.reason != ACTIVITY_CPU ||
	    starvation < STARVED)
		return false;
	if (!silence->resumed && length >= STALL_WITHOUT_PERIOD &&
	    !(length < STALL_PERIODS * longest))
		threshold /= STALL_PERIODS;
	return (1 - starvation) * length < threshold;
}

/*
 * Whether this silence is at a mixer, and its culprit is the mixer or a later stage. The pipeline's
 * output then stops too, and that silence is the one to report.
 */
static bool is_for_output(const struct graph *graph, const struct silence *silence,
			  const struct stall_trace *trace)
{
	const struct node *node = &graph->nodes[silence->stage];

	return node_passes_on(node) && silence->has_period &&
	       graph->nodes[trace->culprit].rank >= node->rank;
}

/*
 * Whether two stalls have the same cause and culprit. Two walks may enter the circle of one
 * deadlock at different stages.
 */
static bool traces_end_alike(const struct stall_trace *a, const struct stall_trace *b)
{
	for (size_t i = 0; a->cause == STALL_DEADLOCK && b->cause == a->cause && i < a->length; i++)
		if (a->stages[i] == b->culprit)
			return true;
	return a->cause == b->cause && a->culprit == b->culprit;
}

static int collection_add(struct collection *collection, const struct silence *silence,
			  const struct stall_trace *trace)
{
	struct stall *stall;

	for (size_t i = 0; i < collection->count; i++) {
		stall = &collection->stalls[i];
		if (!traces_end_alike(&stall->trace, trace))
			continue;
		stall->one_stream &= stall->silence.stream == silence->stream;
		if (stall->silence.stage == silence->stage &&
		    stall->silence.stream == silence->stream) {
			stall->times++;
			stall->silent += (double)(silence->to - silence->from);
			stall->from = MIN(stall->from, silence->from);
			stall->to = MAX(stall->to, silence->to);
		} else if (trace->length > stall->trace.length &&
			   silence->from < stall->silence.to && silence->to > stall->silence.from) {
			stall->silence = *silence;
			stall->trace = *trace;
			stall->from = stall->times > 1 ? stall->from : silence->from;
			stall->to = stall->times > 1 ? stall->to : silence->to;
		}
		return 0;
	}
	if (array_reserve(collection->stalls, collection->capacity, collection->count + 1))
		return -ENOMEM;
	collection->stalls[collection->count++] =
		(struct stall){ .silence = *silence,
				.trace = *trace,
				.from = silence->from,
				.to = silence->to,
				.silent = (double)(silence->to - silence->from),
				.times = 1,
				.one_stream = true };
	return 0;
}

static void say_stuck_span(struct finding *finding, const struct stuck_span *span)
{
	if (!span->thread)
		return;
	if (span->reason == ACTIVITY_CPU)
		finding_say(finding, ", and computed all that time");
	else if (span->reason == WAIT_SLEEP)
		finding_say(finding, ", and slept");
	else if (span->flags & EVENT_OUTPUT)
		finding_say(finding, ", and waited to write to %s", wait_words[span->reason]);
	else
		finding_say(finding, ", and waited for %s", wait_words[span->reason]);
}

static void hung_describe(struct finding *finding, const struct stall *stall, const char *name)
{
	const struct stuck_span *span = &stall->trace.stuck_span;

	finding_say(finding, "%s %s", name,
		    stall->silence.resumed ? "did not return for that long" : "never returned");
	say_stuck_span(finding, span);
	finding_say(finding, ".");
	if (span->thread && span->reason == WAIT_PIPE)
		finding_advise(
			finding,
			"See that the other end of the pipe is served. Standard error counts too, if that is a pipe.");
	else if (span->thread && span->reason == WAIT_POOL)
		finding_advise(
			finding,
			"Something keeps all of the pool's buffers: give them back, or copy the frames that are kept.");
	else if (span->thread && span->reason == WAIT_LOCK)
		finding_advise(
			finding,
			"Look for a path that keeps that lock, or takes it twice. 'record --stacks' shows the function that waits, and what the other threads do meanwhile.");
	else if (span->thread && span->reason == WAIT_CLOCK)
		finding_advise(
			finding,
			"A frame's timestamp lies far ahead of the clock: look for a jump in the source's timestamps.");
	else if (span->thread && span->reason == WAIT_CONDITION)
		finding_advise(
			finding,
			"It waits for a thread that is in no stage, such as a worker, or the one that should take its frames. 'record --stacks' shows what each thread does.");
	else if (stall->silence.resumed && (!span->thread || span->reason == ACTIVITY_CPU))
		finding_advise(
			finding,
			"Find what %s does for those frames, and move that to another thread. 'record --stacks' shows it.",
			name);
	else
		finding_advise(
			finding,
			"Find the call that %s is in, and give it a time limit. 'record --stacks' shows where it is.",
			name);
}

static void no_cpu_describe(struct finding *finding, const struct stall *stall, const char *name)
{
	const struct stuck_span *span = &stall->trace.stuck_span;
	struct division division = { .parts[PART_CPU] = (double)span->cpu };

	division.parts[span->throttled ? PART_THROTTLED : PART_CPU_WAIT] = (double)span->cpu_wait;
	finding->kind = FINDING_BOTTLENECK;
	finding_say(finding, "%s was at work on a frame meanwhile.", name);
	cause_explain(finding, &division);
}

static void kept_describe(struct finding *finding, const struct node *node)
{
	finding_say(finding, "%s%s%s goes on taking frames, and has %s inside.", node->name->module,
		    node->name->bin ? " in " : "", node->name->bin ?: "",
		    units_count(node->figures.ongoing).text);
	finding_advise(
		finding,
		"Check what it needs before it gives one: a clock, another input, a link after it, or more frames. If it only collects many, record for longer.");
}

static void deadlock_describe(struct finding *finding, const struct stall_trace *trace,
			      const struct graph *graph)
{
	finding_say(finding, "The waits form a circle through %s",
		    graph->nodes[trace->culprit].name->module);
	if (trace->via_preroll) {
		finding_say(finding,
			    ", which wants more frames than the other branches let through.");
		finding_advise(
			finding,
			"Make the queues of the other branches larger or leaky, lower that stage's delay (tune=zerolatency for x264enc), or set async=false on the sinks.");
		return;
	}
	/*
	 * Name the other stages of a short circle. Those of a longer one are in the finding's
	 * chain.
	 */
	for (size_t i = trace->circle; i < trace->length && trace->length - trace->circle <= 3; i++)
		if (trace->stages[i] != trace->culprit)
			finding_say(finding, " and %s",
				    graph->nodes[trace->stages[i]].name->module);
	finding_say(finding, ".");
	if (trace->is_presumed)
		finding_say(
			finding,
			" The locks do not record their holders, but threads are stuck at different ones, and nothing else has hung.");
	finding_advise(
		finding,
		"Break the circle: take locks in one order, and give each branch a queue with room for what the others keep.");
}

static void stall_describe(struct finding *finding, const struct stall *stall,
			   const struct graph *graph)
{
	const struct node *node = &graph->nodes[stall->trace.culprit];
	const char *name = node->name->module;
	bool preroll = stall->trace.via_preroll;

	if (preroll)
		finding_say(finding,
			    "The pipeline waits for a first frame at every sink before it plays. ");
	switch (stall->trace.cause) {
	case STALL_HUNG:
		hung_describe(finding, stall, name);
		break;
	case STALL_NO_CPU:
		no_cpu_describe(finding, stall, name);
		break;
	case STALL_STARVED:
		finding_say(finding, "The source %s sent nothing, and did not end its stream.",
			    name);
		finding_advise(
			finding,
			"Check the camera, the network or the program behind %s, and give it a time limit after which it reconnects or ends the stream.",
			name);
		break;
	case STALL_KEPT:
		kept_describe(finding, node);
		break;
	case STALL_DEADLOCK:
		deadlock_describe(finding, &stall->trace, graph);
		break;
	case STALL_PREROLL:
		finding_say(finding, "%s passed none on.", name);
		finding_advise(
			finding,
			"Set async=false on the sinks after %s, or let a frame through at the start.",
			name);
		break;
	case STALL_KEYFRAME:
		finding_say(finding, "%s could not use the frames that came before a key frame.",
			    name);
		finding_advise(
			finding,
			"Shorten the sender's key frame interval, or ask it for a key frame on joining.");
		break;
	default:
		finding_say(finding,
			    "%s was still analysing its input, and kept the frames meanwhile.",
			    name);
		finding_advise(
			finding,
			"Lower -analyzeduration and -probesize, or state the input's format.");
	}
}

static bool stall_awaits_turn(const struct stall *stall)
{
	const struct stuck_span *span = &stall->trace.stuck_span;

	if (stall->trace.cause != STALL_HUNG || !span->thread)
		return stall->trace.cause == STALL_DEADLOCK && !stall->trace.via_preroll;
	return stuck_span_is_for_thread(span) ||
	       (span->reason == ACTIVITY_CPU && stall->silence.resumed);
}

/*
 * Whether the stage is slow rather than hung: it lacked a CPU, or it comes back each time after
 * about as long.
 */
static bool stall_is_slowness(const struct stall *stall)
{
	double longest = (double)(stall->silence.to - stall->silence.from);

	return stall->trace.cause == STALL_NO_CPU ||
	       (stall->trace.cause == STALL_HUNG && stall->times >= SLOW_FRAMES &&
		stall->silent >= BACK_TO_BACK * (double)(stall->to - stall->from) &&
		longest <= 2 * stall->silent / stall->times);
}

static int stall_report(const struct stall_facts *facts, const struct stall *stall,
			struct summary *summary)
{
	const struct names *names = facts->profile->names;
	const struct stall_trace *trace = &stall->trace;
	const struct node *node = &facts->graph->nodes[trace->culprit];
	const struct node *output = &facts->graph->nodes[stall->silence.stage];
	bool known = trace->cause != STALL_UNKNOWN && trace->cause != STALL_KEPT;
	struct finding *finding =
		finding_add(summary, known ? FINDING_STALL : FINDING_UNKNOWN,
			    cause_names[trace->cause], names, known ? node->id : FINDING_NO_STAGE);

	if (!finding)
		return -ENOMEM;
	finding->place.pipeline = node->name->pipeline;
	finding->awaits_turn = stall_awaits_turn(stall);
	finding->is_slowness = stall_is_slowness(stall);
	finding->from = stall->from;
	finding->to = stall->to;
	finding->stream = stream_to_blame(
		facts->profile, facts->graph, node,
		stall->one_stream ? table_get(&node->stage->stream_rows, stall->silence.stream) :
				    NULL);
	for (size_t i = 0; known && i < trace->length; i++)
		if (trace->stages[i] != trace->culprit)
			finding_chain(finding, names, trace->stages[i]);
	if (known)
		finding_chain(finding, names, trace->culprit);
	finding_say(finding, "Nothing came out of %s for %.1f s%s", output->name->module,
		    (double)(stall->silence.to - stall->silence.from) / NS_PER_S,
		    stall->silence.resumed ? "" : ", to the end");
	if (stall->times > 1)
		finding_say(finding, ", the longest of %u such times", stall->times);
	finding_say(finding, ". ");
	if (trace->cause == STALL_UNKNOWN)
		finding_say(finding,
			    "The trace cannot tell a silent source from a stage that hangs.");
	else
		stall_describe(finding, stall, facts->graph);
	return 0;
}

static int stall_list(struct summary *summary, const struct silence *silence)
{
	if (array_reserve(summary->stalls, summary->stall_capacity, summary->stall_count + 1))
		return -ENOMEM;
	summary->stalls[summary->stall_count++] =
		(struct stall_summary){ silence->from, silence->to, silence->stage,
					silence->stream };
	return 0;
}

int stalls_find(const struct profile *profile, const struct graph *graph, struct summary *summary)
{
	struct collection collection = { .facts = { .profile = profile, .graph = graph } };
	const struct stall_facts *facts = &collection.facts;
	struct stall_trace trace;
	size_t traced = 0;
	int err;

	collect_facts(&collection);
	err = collection.err;
	for (size_t i = 0; i < facts->silence_count && traced < MAX_TRACED && !err; i++) {
		silence_backdate(facts, &facts->silences[i]);
		if (!is_stall(facts, &facts->silences[i]))
			continue;
		traced++;
		err = stall_trace(&trace, facts, &facts->silences[i]);
		if (!err && lacked_only_cpu(facts, &facts->silences[i], &trace))
			trace.cause = STALL_NO_CPU;
		if (!err && trace.cause != STALL_NONE &&
		    !is_for_output(graph, &facts->silences[i], &trace))
			err = collection_add(&collection, &facts->silences[i], &trace) ?:
				      stall_list(summary, &facts->silences[i]);
	}
	for (size_t i = 0; i < collection.count && !err; i++)
		err = stall_report(facts, &collection.stalls[i], summary);
	free(collection.facts.silences);
	free(collection.facts.stuck_spans);
	free(collection.stalls);
	return err;
}
