// SPDX-License-Identifier: MIT
#include "interpret/gst/missing_packets.h"

#include "interpret/gst/stream.h"

static struct gst_missing_run *run_at(struct gst_missing_runs *runs, unsigned int index)
{
	return &runs->ring[(runs->first + index) % GST_MAX_MISSING_RUNS];
}

/*
 * How many of @count missing packets our own socket is known to have discarded. Each discard is
 * claimed only once.
 */
static unsigned int socket_claim(struct gst_element *element, unsigned int count)
{
	unsigned int claimed = MIN(count, element->socket_unclaimed);

	element->socket_unclaimed -= claimed;
	return claimed;
}

/*
 * How many whole frames were lost in the run, going by the skipped timestamps. Each had at least
 * one packet, so there are at most @missing.
 */
static unsigned int frames_in(const struct gst_missing_runs *runs,
			      const struct gst_missing_run *run, unsigned int missing)
{
	int64_t steps = ((int64_t)(int32_t)run->span + runs->step / 2) / runs->step;

	return (unsigned int)MAX(MIN(steps - 1 - run->found, (int64_t)missing), 0);
}

static void run_settle(struct gst_topology *topology, struct gst_missing_runs *runs,
		       const struct gst_missing_run *run)
{
	uint32_t stage = gst_element_stage(topology, runs->element);
	unsigned int lost[CAUSE_COUNT] = { 0 }, missing = 0, unclaimed;
	enum drop_cause cause = CAUSE_NETWORK;

	for (unsigned int i = 1; i <= run->count; i++)
		missing += *gst_sequence_slot(runs->sequence, run->before.number + i) ==
			   (GST_SEQUENCE_MISSING | GST_SEQUENCE_AWAITED | CAUSE_NETWORK);
	/*
	 * With uprobes, the count of discards is read only now and then, so it is claimed
	 * this late.
	 */
	unclaimed = socket_claim(runs->element, missing);
	for (unsigned int i = run->count; i >= 1; i--) {
		uint8_t *slot = gst_sequence_slot(runs->sequence, run->before.number + i);

		if (!(*slot & GST_SEQUENCE_AWAITED))
			continue;
		cause = gst_sequence_cause(*slot);
		if (cause == CAUSE_NETWORK && unclaimed) {
			cause = CAUSE_SOCKET;
			unclaimed--;
		}
		*slot = GST_SEQUENCE_MISSING | cause;
		lost[cause]++;
	}
	/* Malformed packets were reported when they arrived, and are not reported again. */
	missing = lost[CAUSE_NETWORK] + lost[CAUSE_SOCKET] + lost[CAUSE_DAMAGED];
	gst_stream_lose_packets(topology->output, runs->stream, stage, CAUSE_NETWORK,
				lost[CAUSE_NETWORK]);
	gst_stream_lose_packets(topology->output, runs->stream, stage, CAUSE_SOCKET,
				lost[CAUSE_SOCKET]);
	if (!missing || !run->span)
		return;
	if (!runs->step || runs->reorders) {
		/* The timestamps do not tell whether whole frames were among them. */
		if (run->before.marker || missing > 1)
			gst_element_flag(topology, runs->element, STAGE_HIDES_DROPS);
		return;
	}
	for (unsigned int frames = frames_in(runs, run, missing); frames; frames--)
		gst_frame_drop_missing(topology, runs->element, runs->stream, cause);
}

static void runs_settle_first(struct gst_topology *topology, struct gst_missing_runs *runs)
{
	run_settle(topology, runs, run_at(runs, 0));
	runs->first++;
	runs->count--;
}

void gst_missing_runs_add(struct gst_topology *topology, struct gst_missing_runs *runs,
			  const struct gst_packet *before, const struct gst_packet *after)
{
	uint16_t count = after->number - before->number - 1;
	unsigned int malformed = MIN(runs->malformed, count), discarded = malformed;

	discarded += socket_claim(runs->element, count - malformed);
	if (runs->count == GST_MAX_MISSING_RUNS)
		runs_settle_first(topology, runs);
	*run_at(runs, runs->count++) = (struct gst_missing_run){
		.time = topology->output->now,
		.before = *before,
		.span = after->timestamp - before->timestamp,
		.count = count,
	};
	for (unsigned int i = 0; i < count; i++)
		*gst_sequence_slot(runs->sequence, before->number + 1 + i) =
			GST_SEQUENCE_MISSING | GST_SEQUENCE_AWAITED |
			(i < malformed ? CAUSE_DAMAGED :
			 i < discarded ? CAUSE_SOCKET :
					 CAUSE_NETWORK);
}

void gst_missing_runs_note_frame(struct gst_missing_runs *runs, const struct gst_packet *packet)
{
	for (unsigned int i = runs->count; i--;) {
		struct gst_missing_run *run = run_at(runs, i);

		if ((uint16_t)(packet->number - run->before.number - 1) < run->count) {
			run->found++;
			return;
		}
	}
}

void gst_missing_runs_settle(struct gst_topology *topology, struct gst_missing_runs *runs,
			     int64_t time, uint16_t latest)
{
	while (runs->count &&
	       (run_at(runs, 0)->time < time ||
		(uint16_t)(latest - run_at(runs, 0)->before.number) > GST_SEQUENCE_WINDOW / 2))
		runs_settle_first(topology, runs);
}
