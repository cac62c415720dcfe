// SPDX-License-Identifier: MIT
#include "analysis/drops.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/scope.h"
#include "analysis/wait_graph.h"
#include "base/units.h"
#include "model/cause.h"

/*
 * Fewer losses than FEWEST_LOSSES, if they are also under LEAST_SHARE of the frames, get no
 * finding. Only the finding that a pipeline is healthy mentions them.
 */
#define FEWEST_LOSSES 5
#define LEAST_SHARE 0.05
/*
 * A mixer takes the latest frame of each input at each tick. An input whose frames jitter around
 * the ticks loses up to this fraction of them, without any fault.
 */
#define JITTER_SHARE 0.2

/* The losses from one cause, counted at the stage where they started. */
struct cost {
	struct loss loss;
	const struct stream_row *worst;
	uint64_t worst_amount, amount;
	double offered; /* all the frames of the streams that lost some */
	int64_t from, to;
};

static const struct {
	const char *name, *advice;
} causes[CAUSE_COUNT] = {
	[CAUSE_UNKNOWN] = { "program", "Look at where that stage gives up on a frame." },
	[CAUSE_OVERFLOW] = { "overflow",
			     "Frames come in bursts, or are taken unevenly. Make the queue longer, or speed up whatever takes them from it." },
	[CAUSE_SOCKET] = { "overflow",
			   "The network is not at fault. Give the socket a larger buffer (buffer-size on udpsrc, udp-buffer-size on rtspsrc, and net.core.rmem_max), or use TCP." },
	[CAUSE_LATE] = { "late",
			 "Allow the frames more time (latency on a jitter buffer or a mixer, processing-deadline or sync=false on a sink), or shorten their way." },
	[CAUSE_NETWORK] = { "network",
			    "Check the link and the switches. Use TCP or retransmission, or shorten the key frame interval so that a loss costs less." },
	[CAUSE_DAMAGED] = { "damaged", "Check the sender, and what else sends to that port." },
	[CAUSE_KEYFRAME] = { "keyframe",
			     "Shorten the sender's key frame interval, or ask it for a key frame on joining." },
	[CAUSE_RATE] = { "rate",
			 "That is on purpose. If those frames are not wanted, ask the source for fewer." },
	[CAUSE_PROGRAM] = { "program",
			    "Check that it is meant to: look at its settings, such as drop on a valve." },
};

/*
 * Whether the losses from @cause can show in several stages: a packet is missed in one, and the
 * frames that needed it are dropped further on.
 */
static bool travels(enum drop_cause cause)
{
	return cause == CAUSE_SOCKET || cause == CAUSE_LATE || cause == CAUSE_NETWORK ||
	       cause == CAUSE_DAMAGED || cause == CAUSE_KEYFRAME;
}

static struct loss stream_row_loss(const struct stream_row *stream_row, enum drop_cause cause)
{
	struct loss loss = stream_row->tally.losses[cause];

	if (cause == CAUSE_UNKNOWN) {
		loss.frames = stream_row->tally.fates[FRAME_DROPPED];
		for (int other = CAUSE_UNKNOWN + 1; other < CAUSE_COUNT; other++)
			loss.frames -= MIN(stream_row->tally.losses[other].frames, loss.frames);
	}
	return loss;
}

static bool is_worse(struct loss a, struct loss b)
{
	return a.packets != b.packets ? a.packets > b.packets : a.frames > b.frames;
}

/*
 * A search through one pipeline's stream rows for the losses from one cause. It looks at the
 * modules' rows, or at the overall rows if no module has a loss.
 */
struct search {
	struct node *const *nodes;
	size_t count;
	enum drop_cause cause;
	bool overall;
	struct table origins; /* by stream, the stream row where it lost most */
	struct cost *costs; /* by stage */
};

static int origin_note(struct search *search, const struct stream_row *stream_row, struct loss loss)
{
	const struct stream_row *origin = table_get(&search->origins, stream_row->stream);

	if (!travels(search->cause) ||
	    (origin && !is_worse(loss, stream_row_loss(origin, search->cause))))
		return 0;
	return table_put(&search->origins, stream_row->stream, (void *)stream_row);
}

static int cost_add(struct search *search, const struct stream_row *stream_row, struct loss loss)
{
	const struct stream_row *origin =
		table_get(&search->origins, stream_row->stream) ?: stream_row;
	struct cost *cost = &search->costs[origin->stage_id];
	uint64_t amount = loss.packets ?: loss.frames;

	if (!cost->loss.frames && !cost->loss.packets)
		*cost = (struct cost){ .from = INT64_MAX, .to = INT64_MIN };
	cost->loss.frames += loss.frames;
	cost->loss.packets += loss.packets;
	if (stream_row->stage->losses.any) {
		cost->from = MIN(cost->from, stream_row->stage->losses.from);
		cost->to = MAX(cost->to, stream_row->stage->losses.to);
	}
	if (origin != stream_row)
		return 0;
	cost->offered += (double)(stream_row->tally.fates[FRAME_COMPLETED] +
				  stream_row->tally.fates[FRAME_DROPPED]);
	cost->amount += amount;
	if (amount > cost->worst_amount) {
		cost->worst_amount = amount;
		cost->worst = stream_row;
	}
	return 0;
}

static int stream_rows_visit(struct search *search,
			     int (*visit)(struct search *, const struct stream_row *, struct loss))
{
	const struct stream_row *stream_row;

	for (size_t i = 0; i < search->count; i++) {
		const struct node *node = search->nodes[i];

		if (node->name->flags & STAGE_LOAD || !node->name->module != search->overall)
			continue;
		table_for_each(&node->stage->stream_rows, stream_row) {
			struct loss loss = stream_row_loss(stream_row, search->cause);

			if ((loss.frames || loss.packets) && visit(search, stream_row, loss))
				return -ENOMEM;
		}
	}
	return 0;
}

/*
 * Whether an earlier finding explains the loss, given the stage's scope @marks. A queue overflows
 * because of a stage after it. A frame can be late because of a stage on either side.
 */
static bool is_explained(enum drop_cause cause, uint8_t marks)
{
	if (cause == CAUSE_OVERFLOW || cause == CAUSE_SOCKET || cause == CAUSE_UNKNOWN)
		return marks & SCOPE_BEFORE;
	return marks && (cause == CAUSE_LATE || cause == CAUSE_KEYFRAME || cause == CAUSE_RATE);
}

/* Whether a finding of waste or of a stall in preroll already says that @stage discards frames. */
static bool has_finding(const struct summary *summary, uint32_t stage)
{
	for (size_t i = 0; i < summary->finding_count; i++)
		if (summary->findings[i].place.stage == stage &&
		    (summary->findings[i].kind == FINDING_WASTE ||
		     !strcmp(summary->findings[i].cause ?: "", "preroll")))
			return true;
	return false;
}

static void cost_say(struct finding *finding, const struct cost *cost, enum drop_cause cause,
		     const struct node *node)
{
	const char *name = node->name->module ?: node->name->pipeline;
	const char *frames = node->name->flags & STAGE_PIECES ? "buffer" : "frame";

	bool packets = (travels(cause) || !cost->loss.frames) && cost->loss.packets;

	uint64_t first = packets ? cost->loss.packets : cost->loss.frames;
	finding_say(finding, "%s %s%s %s at %s", units_count(first).text,
		    packets ? "packet" : frames, first == 1 ? " was" : "s were",
		    cause_words[cause].fate, name);
	if (finding->stream && strcmp(finding->stream, name) != 0)
		finding_say(finding, ", on stream %s", finding->stream);
	if (packets && !cost->loss.frames)
		finding_say(finding, ". No frame was dropped for that, but some may be damaged.");
	else if (packets)
		finding_say(finding, ". That cost %s frame%s, %.3g%% of them all.",
			    units_count(cost->loss.frames).text, cost->loss.frames == 1 ? "" : "s",
			    100 * finding->weight);
	else
		finding_say(finding, ". That is %.3g%% of them all.", 100 * finding->weight);
}

/*
 * Whether @node is a mixer that puts out about as many frames as @stream_row brings in. If so, the
 * frames that it skipped were late, and not skipped to lower the rate.
 */
static bool mixer_keeps_rate(const struct node *node, const struct stream_row *stream_row)
{
	double offered = (double)(stream_row->tally.fates[FRAME_COMPLETED] +
				  stream_row->tally.fates[FRAME_DROPPED]);

	return node->stage->stream_rows.count > 1 && node->next_count &&
	       node->next[0]->stage->stream_rows.count == 1 &&
	       (double)node->next[0]->figures.counter >= (1 - LEAST_SHARE) * offered;
}

static int cost_report(const struct profile *profile, const struct graph *graph,
		       struct summary *summary, const struct node *node, const struct cost *cost,
		       enum drop_cause cause)
{
	double share = MIN((double)cost->loss.frames / MAX(cost->offered, 1), 1);
	struct finding *finding;

	/*
	 * A mixer or a rate converter skips a frame now and then, whenever two come close together.
	 */
	if (share < LEAST_SHARE &&
	    (cause == CAUSE_RATE || MAX(cost->loss.frames, cost->loss.packets) < FEWEST_LOSSES))
		return 0;
	if (cause == CAUSE_RATE && mixer_keeps_rate(node, cost->worst)) {
		if (share < JITTER_SHARE)
			return 0;
		cause = CAUSE_LATE;
	}
	/* A queue discards for no other reason. */
	if (cause == CAUSE_UNKNOWN && node->stage->is_queue)
		cause = CAUSE_OVERFLOW;
	finding = finding_add(summary, FINDING_DROPS, causes[cause].name, profile->names, node->id);
	if (!finding)
		return -ENOMEM;
	finding->from = cost->from <= cost->to ? cost->from : node->times.first_begin;
	finding->to = cost->from <= cost->to ? cost->to : node->times.last_end;
	finding->weight = share;
	if (cost->worst_amount > 0.8 * (double)cost->amount)
		finding->stream = stream_to_blame(profile, graph, node, cost->worst);
	cost_say(finding, cost, cause, node);
	finding_advise(finding, "%s", causes[cause].advice);
	return 0;
}

static int pipeline_search(const struct profile *profile, const struct graph *graph,
			   struct summary *summary, struct search *search, const uint8_t *scope)
{
	int err = 0;

	search->overall = true;
	for (size_t i = 0; i < search->count; i++)
		search->overall &= !search->nodes[i]->name->module ||
				   !figures_have_losses(&search->nodes[i]->figures);
	for (search->cause = 0; search->cause < CAUSE_COUNT && !err; search->cause++) {
		err = stream_rows_visit(search, origin_note) ?: stream_rows_visit(search, cost_add);
		table_release(&search->origins);
		for (size_t i = 0; i < search->count && !err; i++) {
			const struct node *node = search->nodes[i];
			struct cost *cost = &search->costs[node->id];
			uint8_t marks = scope[node->id];

			for (size_t j = 0; search->overall && cost->worst && j < search->count; j++)
				marks |= scope[search->nodes[j]->id];
			if (cost->worst && !is_explained(search->cause, marks) &&
			    !has_finding(summary, node->id))
				err = cost_report(profile, graph, summary, node, cost,
						  search->cause);
			*cost = (struct cost){ 0 };
		}
	}
	return err;
}

/*
 * If a decoder stalled while it waited for a key frame, and a loss came before that, the loss is
 * the root cause. Mark such stalls as explained by the findings from @first on.
 */
static int stalls_explain(const struct graph *graph, struct summary *summary, size_t first)
{
	for (size_t i = first; i < summary->finding_count; i++) {
		const struct finding loss = summary->findings[i];
		uint8_t *scope;

		if (!strcmp(loss.cause, "rate") || !strcmp(loss.cause, "keyframe") || !first)
			continue;
		scope = scope_of_stage(graph, loss.place.stage);
		if (!scope)
			return -ENOMEM;
		for (struct finding *stall = summary->findings; stall < summary->findings + first;
		     stall++)
			stall->explained |=
				stall->kind == FINDING_STALL && !strcmp(stall->cause, "keyframe") &&
				scope[stall->place.stage] & SCOPE_AFTER && loss.from < stall->to;
		free(scope);
	}
	return 0;
}

int drops_find(const struct profile *profile, const struct graph *graph, struct summary *summary)
{
	struct search search = { .costs = calloc(graph->count + 1, sizeof(*search.costs)) };
	uint8_t *scope = scope_of_findings(graph, summary);
	size_t first = summary->finding_count;
	int err = search.costs && scope ? 0 : -ENOMEM;

	for (size_t at = 0; at < graph->count && !err; at += search.count) {
		search.nodes = &graph->order[at];
		search.count = graph_pipeline_length(graph, at);
		err = pipeline_search(profile, graph, summary, &search, scope);
	}
	free(search.costs);
	free(scope);
	return err ?: stalls_explain(graph, summary, first);
}
