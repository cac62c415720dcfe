// SPDX-License-Identifier: MIT
/*
 * Graph outputs that pass a picture on unchanged all give the same buffer, so we cannot tell which
 * of them feeds an encoder. We keep as candidates those that gave every one of its pictures, and
 * report the fewest drops that any candidate implies.
 */
#include "interpret/ffmpeg/encoder_input.h"

#include <stdlib.h>

#include "base/array.h"

/* What is missing between two of an encoder's pictures. */
struct missing {
	uint64_t skipped; /* pictures that the program skipped */
	uint64_t total; /* @skipped plus the pictures that the graph dropped */
	uint8_t cause; /* the cause of the graph's drops */
};

#define MISSING_UNSET ((struct missing){ UINT64_MAX, UINT64_MAX, 0 })

/*
 * Move @position on to the given totals, and lower *@least if less is missing here. A repeat of an
 * earlier picture does not move it back.
 */
static void position_advance(struct sink_position *position, uint64_t picture, uint64_t drops,
			     struct missing *least)
{
	uint64_t skipped = picture > position->picture ? picture - position->picture - 1 : 0;
	uint64_t total = skipped + MAX(drops, position->drops) - position->drops;

	least->skipped = MIN(least->skipped, skipped);
	if (total < least->total) {
		least->total = total;
		least->cause = position->sink->drop_cause;
	}
	position->picture = MAX(position->picture, picture);
	position->drops = MAX(position->drops, drops);
}

static void missing_drop(struct missing missing, const struct stage_row *row,
			 const struct call *call)
{
	if (missing.total == UINT64_MAX)
		return;
	for (uint64_t i = 0; i < missing.skipped; i++)
		stage_row_drop(row, context_spare_frame(row->context, row->stream), CAUSE_RATE,
			       call);
	if (row->number != 1)
		return;
	stage_row_drop_overall(row, missing.skipped, CAUSE_RATE, call->end);
	stage_row_drop_overall(row, missing.total - missing.skipped, missing.cause, call->end);
}

/* The latest handoff of each output that gave out the picture of @call. Gives their number. */
static size_t handoffs_by_sink(const struct handoffs *handoffs, const struct call *call,
			       const struct handoff *found[ENCODER_MAX_SINKS], unsigned int *copies)
{
	const struct handoff *latest = handoffs_next(handoffs, call, NULL);
	unsigned int times[ENCODER_MAX_SINKS] = { 0 };
	size_t count = 0, i;

	*copies = 1;
	for (const struct handoff *handoff = latest; handoff;
	     handoff = handoffs_next(handoffs, call, handoff)) {
		for (i = 0; i < count && found[i]->sink != handoff->sink;)
			i++;
		if (!handoff->sink || i == ENCODER_MAX_SINKS)
			continue;
		if (i == count)
			found[count++] = handoff;
		times[i] += found[i]->picture == handoff->picture;
		*copies = MAX(*copies, times[i]);
	}
	return count;
}

static void input_start(struct encoder_input *input, const struct stage_row *row,
			const struct handoff **found, size_t count, const struct call *call,
			bool saw_all)
{
	struct missing least = MISSING_UNSET;

	if (!event_queue_check(row->context->event_queue,
			       array_reserve(input->sinks, input->capacity, count)))
		return;
	for (size_t i = 0; i < count; i++) {
		struct sink_position *position = &input->sinks[input->count++];
		struct sink_totals *sink = found[i]->sink;

		/*
		 * If an output has fed an encoder before, its earlier pictures went there and are
		 * not drops.
		 */
		saw_all &= sink->saw_all && sink->encoders++ < count;
		sink->references++;
		*position = (struct sink_position){ .sink = sink };
		position_advance(position, found[i]->picture, found[i]->drops, &least);
	}
	if (saw_all)
		missing_drop(least, row, call);
}

/* Keep the outputs that gave this picture too. Gives whether any did. */
static bool input_continue(struct encoder_input *input, const struct stage_row *row,
			   const struct handoff **found, size_t count, const struct call *call)
{
	struct missing least = MISSING_UNSET;
	size_t kept = 0;

	for (size_t at = 0; at < input->count; at++)
		for (size_t i = 0; i < count; i++) {
			struct sink_position position = input->sinks[at];

			if (found[i]->sink != position.sink)
				continue;
			position_advance(&position, found[i]->picture, found[i]->drops, &least);
			input->sinks[at] = input->sinks[kept];
			input->sinks[kept++] = position;
			break;
		}
	while (kept && input->count > kept)
		sink_totals_put(input->sinks[--input->count].sink);
	missing_drop(least, row, call);
	return kept;
}

bool encoder_input_take(struct encoder_input *input, const struct stage_row *row,
			const struct call *call, bool saw_all)
{
	const struct handoffs *handoffs = &row->context->handoffs;
	const struct origin *origin = handoffs_find(handoffs, call);
	const struct handoff *found[ENCODER_MAX_SINKS];
	unsigned int copies;
	size_t count = handoffs_by_sink(handoffs, call, found, &copies);

	if (count == ENCODER_MAX_SINKS) {
		stage_row_hide_drops(row);
		count = 0;
	}
	if (row->number == 1 && count && found[0]->sink->hides_drops)
		stage_row_hide_overall_drops(row);
	if (!input_continue(input, row, found, count, call)) {
		encoder_input_finish(input, row, call);
		input_start(input, row, found, count, call, saw_all);
	}
	if (!origin || origin->nameless || call->item.data != input->last_data ||
	    !frame_identity_equal(origin->frame, input->last_frame))
		input->originals = 0;
	input->last_data = call->item.data;
	if (origin)
		input->last_frame = origin->frame;
	if (input->originals >= copies)
		return true;
	input->originals++;
	return false;
}

static void input_clear(struct encoder_input *input)
{
	while (input->count)
		sink_totals_put(input->sinks[--input->count].sink);
}

void encoder_input_finish(struct encoder_input *input, const struct stage_row *row,
			  const struct call *call)
{
	struct missing least = MISSING_UNSET;
	bool ended = true;

	for (size_t i = 0; i < input->count; i++) {
		const struct sink_totals *sink = input->sinks[i].sink;

		ended &= sink->ended;
		position_advance(&input->sinks[i], sink->pictures + 1, sink->drops, &least);
	}
	if (ended)
		missing_drop(least, row, call);
	input_clear(input);
}

void encoder_input_release(struct encoder_input *input)
{
	input_clear(input);
	free(input->sinks);
	*input = (struct encoder_input){ 0 };
}
