// SPDX-License-Identifier: MIT
#include "interpret/ffmpeg/filter_chain.h"

#include <math.h>

/*
 * The tolerance for timestamps, in units of their time base: half a unit for rounding, and a little
 * more for the error of doubles.
 */
#define ROUNDING 0.501

#define for_each_chain(chains, chain, count) \
	for (size_t at_ = 0; at_ < (count) && ((chain) = &(chains)->all[at_]); at_++)

static bool chains_differ(const struct filter_chain *a, const struct filter_chain *b)
{
	return !a->source->named || !b->source->named ||
	       a->source->latest.frame.stream != b->source->latest.frame.stream;
}

/*
 * Match the output by best_effort_timestamp and the other fields that filters copy. Raw video from
 * two inputs can be equal in all of these. concat takes its inputs in turn, so the current chain
 * wins a tie, unless a filter on the way may cut off an input's start or end.
 */
static struct match match_stamp(const struct filter_chains *chains, const struct call *call)
{
	struct filter_chain *chain;
	struct match best = { 0 };
	unsigned int most = 0, likeness;
	bool doubtful = false;

	for_each_chain(chains, chain, chains->count) {
		bool repeats = chain->traits & (TRAIT_RETIMES | TRAIT_RESAMPLES);
		uint64_t due = chain->traits & TRAIT_REORDERS ? 0 : chain->next;
		struct source_frame *frame;

		if (!chain->source || chain->mixer)
			continue;
		frame = buffer_source_find(chain->source, &call->item, due - (due && repeats),
					   repeats && chain == chains->current ? 0 : chains->bit,
					   &likeness);
		likeness &= ~LIKE_PTS;
		if (!frame || likeness < most)
			continue;
		doubtful = best.chain && likeness == most &&
			   (doubtful || (chains_differ(chain, best.chain) &&
					 (chain->traits | best.chain->traits) & TRAIT_CUTS));
		if (likeness > most || chain == chains->current)
			best = (struct match){ chain, frame, false, frame->taken & chains->bit };
		most = likeness;
	}
	return doubtful ? (struct match){ 0 } : best;
}

/* The chain that every output takes, or the first of those that are all mixed into it. */
static struct filter_chain *chains_only(const struct filter_chains *chains)
{
	struct filter_chain *chain;

	for_each_chain(chains, chain, chains->count)
		if (chains->count > 1 && (!chain->mixer || chain->mixer != chains->all->mixer))
			return NULL;
	return chains->count ? chains->all : NULL;
}

static bool chain_keeps_time(const struct filter_chain *chain, bool saw_all)
{
	unsigned int unknown = TRAIT_RETIMES | TRAIT_REORDERS | TRAIT_CHOOSES;

	return chain->source && chain->source_tick && chain->sink_tick &&
	       !(chain->traits & (unknown | (saw_all ? 0 : TRAIT_REBASES)));
}

/*
 * The frame that is in the output of @call, going by the time. A mixer takes the latest frame of
 * each input that is not after the picture's time. At each tick, fps gives the latest frame that
 * is nearer to that tick than to the next.
 */
static struct source_frame *chain_find_by_time(const struct filter_chain *chain,
					       const struct call *call, bool saw_all)
{
	double time = (double)call->item.pts * chain->sink_tick, start = 0, least;
	double margin = chain->sink_tick * ROUNDING;

	if (!chain_keeps_time(chain, saw_all) || call->item.pts == FFMPEG_NO_PTS)
		return NULL;
	least = time - margin;
	if (chain->traits & TRAIT_RESAMPLES)
		margin = MIN(margin, chain->source_tick * ROUNDING);
	time += margin;
	for (size_t i = 0; i < CHAIN_MAX_RESAMPLERS && chain->resamplers.periods[i]; i++) {
		double period = chain->resamplers.periods[i];

		time = (floor(time / period) + 0.5) * period -
		       chain->source_tick * (ROUNDING - 0.5);
	}
	if ((chain->mixer || chain->traits & TRAIT_RESAMPLES) && !(chain->traits & TRAIT_HIDES))
		least = -INFINITY;
	if (chain->traits & TRAIT_REBASES)
		start = (double)chain->source->first_pts;
	return buffer_source_find_pts(chain->source, start + least / chain->source_tick,
				      start + time / chain->source_tick);
}

static struct match match_time(const struct filter_chains *chains, const struct call *call,
			       bool saw_all)
{
	struct filter_chain *chain;
	struct match best = { .chain = chains_only(chains), .by_time = true };
	bool all_known = true, any = false;

	if (!best.chain || call->media != FFMPEG_VIDEO)
		return best;
	for_each_chain(chains, chain, chains->count) {
		struct source_frame *frame = chain_find_by_time(chain, call, saw_all);
		bool old = frame && frame->taken & chains->bit;

		all_known &= frame || !chain->source;
		any |= old;
		if (frame && !chain->mixer)
			return (struct match){ chain, frame, true, old };
		if (frame && !old && (!best.frame || frame->time < best.frame->time))
			best = (struct match){ chain, frame, true, false };
	}
	best.repeated = !best.frame && any && all_known;
	return best;
}

struct match filter_chains_match(const struct filter_chains *chains, const struct call *call,
				 bool saw_all)
{
	struct match match = match_stamp(chains, call);

	return match.frame ? match : match_time(chains, call, saw_all);
}

/*
 * The identity under which to report @frame in the chain's row. A mixer's row has a stream of its
 * own, so an input frame that is dropped there gets a made-up identity.
 */
static struct frame_identity chain_frame(const struct filter_chain *chain,
					 const struct source_frame *frame)
{
	if (frame && frame->named && frame->origin.frame.stream == chain->row->stream)
		return frame->origin.frame;
	return context_spare_frame(chain->row->context, chain->row->stream);
}

/*
 * Report as drops the frames before @index that have not come out. @at_edge says that they are at
 * the start or the end of the input.
 */
static void chain_catch_up(struct filter_chains *chains, struct filter_chain *chain, uint64_t index,
			   bool at_edge, const struct call *call)
{
	uint64_t from = chain->next + chain->unmatched;
	uint64_t missing = index - MIN(from, index);
	/* A start or an end is cut off if more is missing there than between any two frames. */
	bool trimmed = at_edge && missing > chain->longest_skip &&
		       (chain->traits & TRAIT_TRIMS || (chain->mixer && chain->next));
	enum drop_cause cause = trimmed ? CAUSE_PROGRAM : CAUSE_RATE;

	if (!at_edge && !chain->missed_outputs)
		chain->longest_skip = MAX(chain->longest_skip, missing);
	for (uint64_t i = from; !chain->missed_outputs && i < index; i++) {
		/* After unmatched outputs we know how many frames are missing, but not which. */
		const struct source_frame *frame =
			chain->unmatched ? NULL : buffer_source_frame(chain->source, i);

		stage_row_drop(chain->row, chain_frame(chain, frame), cause, call);
		chains->totals->drops++;
		chains->totals->drop_cause = cause;
	}
	chain->next = MAX(chain->next, index);
	chain->unmatched = 0;
	chain->missed_outputs = false;
}

static void chain_pass(struct filter_chains *chains, struct filter_chain *chain,
		       const struct source_frame *frame, const struct call *call)
{
	chain_catch_up(chains, chain, frame->index, !chain->next, call);
	chain->next = MAX(chain->next, frame->index + 1);
}

/*
 * The frames of @chain are mixed into new pictures. Link each to the first picture that it is in.
 */
static void chain_contribute(struct filter_chains *chains, struct filter_chain *chain,
			     struct stage_row *row, struct frame_identity picture,
			     const struct call *call, bool saw_all)
{
	struct source_frame *frame = chain_find_by_time(chain, call, saw_all);
	bool counts = chain < chains->all + chains->count;

	if (!chain->source)
		return;
	if (frame && frame->named && !(frame->taken & chains->bit))
		stage_row_link(row, picture, &frame->origin, call);
	if (frame)
		frame->taken |= chains->bit;
	if (!counts)
		return;
	if (!chain_keeps_time(chain, saw_all) || chain->traits & TRAIT_HIDES ||
	    (!frame && saw_all && chain->source->oldest)) {
		stage_row_hide_drops(row);
		chains->totals->hides_drops = chain->missed_outputs = true;
	} else if (frame) {
		chain->row = row;
		chain_pass(chains, chain, frame, call);
	}
}

static void chain_advance(struct filter_chains *chains, struct match match, struct stage_row *row,
			  const struct call *call)
{
	struct filter_chain *chain = match.chain;

	chain->missed_outputs |= !chain->row && chain->traits & TRAIT_FADES;
	chain->row = row;
	/* Here we cannot tell which frames are missing. Only their number is known, at the end. */
	if (chain->traits & TRAIT_REORDERS || (match.by_time && !(chain->traits & TRAIT_RESAMPLES)))
		chain->unmatched += match.by_time || !match.repeated;
	else
		chain_pass(chains, chain, match.frame, call);
}

void filter_chains_advance(struct filter_chains *chains, struct match match, struct stage_row *row,
			   struct frame_identity frame, const struct call *call, bool saw_all)
{
	struct filter_chain *mixed;
	struct filter_chain *chain = match.chain;
	bool video = call->media == FFMPEG_VIDEO;

	if (!chain) {
		filter_chains_lose(chains);
	} else if (chain->mixer) {
		for_each_chain(chains, mixed, video ? chains->count : 0)
			chain_contribute(chains, mixed, row, frame, call, saw_all);
		return;
	} else if (!match.frame) {
		chain->unmatched++;
	} else {
		match.frame->taken |= chains->bit;
		chains->current = chain;
		/*
		 * Audio is regrouped, so an input frame without an output of its own is not a drop.
		 */
		if (video)
			chain_advance(chains, match, row, call);
	}
	for (size_t i = 0; video && i < chains->side_count; i++)
		chain_contribute(chains, &chains->all[chains->count + i], row, frame, call,
				 saw_all);
	if (video && saw_all && !match.frame &&
	    (!chain || (chain->source && !chain_keeps_time(chain, saw_all)))) {
		stage_row_hide_drops(row);
		chains->totals->hides_drops = true;
	}
}

void filter_chains_lose(struct filter_chains *chains)
{
	struct filter_chain *chain;

	for_each_chain(chains, chain, chains->count)
		chain->missed_outputs = true;
}

void filter_chains_finish(struct filter_chains *chains, const struct call *call)
{
	struct filter_chain *chain;

	for_each_chain(chains, chain, chains->count)
		if (chain->row)
			chain_catch_up(chains, chain, chain->source->count, true, call);
	chains->totals->ended = true;
}

void filter_chains_stop(struct filter_chains *chains, const struct call *call, bool shown)
{
	struct filter_chain *chain;

	for_each_chain(chains, chain, chains->count) {
		const struct buffer_source *source = chain->source;
		uint64_t left;

		if (!chain->row || chain->missed_outputs ||
		    chain->next + chain->unmatched >= source->count)
			continue;
		left = source->count - chain->next - chain->unmatched;
		for (uint64_t i = source->count; left && i-- > MAX(source->oldest, chain->next);) {
			const struct source_frame *frame = buffer_source_frame(source, i);
			struct frame_identity identity;

			if (frame->taken & chains->bit)
				continue;
			left--;
			if (shown) {
				shown = false;
				continue;
			}
			identity = chain_frame(chain, frame);
			stage_row_mark(chain->row, identity, EVENT_BEGIN, frame->time,
				       frame->thread);
			stage_row_mark(chain->row, identity, EVENT_STOP, call->end, frame->thread);
		}
		/*
		 * More frames are unaccounted for than any filter holds, so the graph was
		 * discarding them.
		 */
		if (left)
			stage_row_hide_drops(chain->row);
	}
}
