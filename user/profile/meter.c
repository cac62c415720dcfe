// SPDX-License-Identifier: MIT
#include "profile/meter.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/util.h"

#define US NS_PER_US
#define MS NS_PER_MS

/* Closest around the frame times of 15 to 100 fps. Every board must have the same. */
const int64_t meter_bounds[METER_BUCKETS] = {
	100 * US, 250 * US, 500 * US, 1 * MS,	2 * MS,	   3 * MS,    5 * MS,	 7500 * US,
	10 * MS,  15 * MS,  20 * MS,  25 * MS,	33 * MS,   40 * MS,   50 * MS,	 75 * MS,
	100 * MS, 150 * MS, 250 * MS, 500 * MS, 1000 * MS, 2500 * MS, 5000 * MS, 10000 * MS,
};

static struct meter_row *meter_row(struct meter *meter, uint32_t stage, uint32_t stream)
{
	struct meter_row *row;
	uint64_t key;

	if (stream >= meter->stream_limit ||
	    !strcmp(meter->names->streams[stream], NAMES_OTHER_STREAMS))
		stream = METER_OTHER_STREAMS;
	key = (uint64_t)stage << 32 | stream;
	row = table_get(&meter->rows, key);
	if (row)
		return row;
	row = calloc(1, sizeof(*row));
	if (!row || table_put(&meter->rows, key, row)) {
		meter->failed = true;
		free(row);
		return NULL;
	}
	row->counts = (struct row_counts){ .stage = stage, .stream = stream };
	return row;
}

void meter_write(struct meter *meter, const struct event *events, size_t count)
{
	if (array_reserve(meter->stages, meter->stage_capacity, meter->names->stage_count)) {
		meter->failed = true;
		return;
	}
	meter->stage_count = meter->names->stage_count;
	for (const struct event *event = events; count--; event++) {
		struct meter_stage *gauge;

		if (event->kind != EVENT_GAUGE)
			continue;
		gauge = &meter->stages[event->stage];
		gauge->interval = gauge->sampled_at ? event->time - gauge->sampled_at : 0;
		gauge->sampled_at = event->time;
		gauge->value = event->value;
	}
}

void meter_see(struct meter *meter, const struct visit *frame)
{
	int64_t latency = frame->end - frame->begin;
	struct meter_row *row;
	size_t bucket = 0;

	if (frame->fate != FRAME_COMPLETED || !frame->timed)
		return;
	row = meter_row(meter, frame->stage, frame->stream);
	if (!row)
		return;
	while (bucket < METER_BUCKETS && latency > meter_bounds[bucket])
		bucket++;
	row->buckets[bucket]++;
	row->latency_sum += (double)latency;
}

static void meter_gather(void *context, const struct row_counts *counts)
{
	struct meter *meter = context;
	struct meter_row *row = meter_row(meter, counts->stage, counts->stream);

	if (!row || counts->stage >= meter->stage_count)
		return;
	meter->stages[counts->stage].has_rows = true;
	row->fresh.completed += counts->completed;
	row->fresh.dropped += counts->dropped;
	row->fresh.late += counts->late;
	row->fresh.unknown += counts->unknown;
	row->fresh.ongoing += counts->ongoing;
	row->fresh.repeated += counts->repeated;
	for (int cause = 0; cause < CAUSE_COUNT; cause++) {
		row->fresh.losses[cause].frames += counts->losses[cause].frames;
		row->fresh.losses[cause].packets += counts->losses[cause].packets;
	}
}

/* A frame can still be withdrawn, or turn out not to be unknown. A fall would read as a restart. */
void meter_refresh(struct meter *meter, const struct profile *profile)
{
	struct meter_row *row;

	peek_rows(profile, true, meter_gather, meter);
	table_for_each(&meter->rows, row) {
		row->counts.completed = row->fresh.completed;
		row->counts.dropped = MAX(row->counts.dropped, row->fresh.dropped);
		row->counts.late = row->fresh.late;
		row->counts.unknown = MAX(row->counts.unknown, row->fresh.unknown);
		row->counts.ongoing = row->fresh.ongoing;
		row->counts.repeated = row->fresh.repeated;
		memcpy(row->counts.losses, row->fresh.losses, sizeof(row->counts.losses));
		row->fresh = (struct row_counts){ 0 };
	}
	for (uint32_t id = 0; id < meter->stage_count; id++) {
		double busy = meter->stages[id].has_rows ? peek_busy(profile, id) : 0;

		meter->stages[id].busy = MAX(meter->stages[id].busy, busy);
	}
}

bool meter_gauge_is_current(const struct meter_stage *gauge, int64_t now)
{
	int64_t patience = gauge->interval ? gauge->interval * 3 / 2 + NS_PER_S / 2 : 5 * NS_PER_S;

	return gauge->sampled_at && now - gauge->sampled_at <= patience;
}

void meter_release(struct meter *meter)
{
	table_free_all(&meter->rows);
	free(meter->stages);
}
