// SPDX-License-Identifier: MIT
#include "profile/meter.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/util.h"

#define US NS_PER_US
#define MS NS_PER_MS

/*
 * The bounds are densest around the frame times of 15 to 100 fps. They are fixed, so that the
 * histograms of several boards can be added up.
 */
const int64_t meter_bounds[METER_BUCKETS] = {
	100 * US, 250 * US, 500 * US, 1 * MS,	2 * MS,	   3 * MS,    5 * MS,	 7500 * US,
	10 * MS,  15 * MS,  20 * MS,  25 * MS,	33 * MS,   40 * MS,   50 * MS,	 75 * MS,
	100 * MS, 150 * MS, 250 * MS, 500 * MS, 1000 * MS, 2500 * MS, 5000 * MS, 10000 * MS,
};

static uint64_t row_key(uint32_t stage, uint32_t stream)
{
	return (uint64_t)stage << 32 | stream;
}

/* The entry of @table under @key, which is added as zeroes if it is new. */
static void *meter_entry(struct meter *meter, struct table *table, uint64_t key, size_t size)
{
	void *entry = table_get_or_add(table, key, size);

	meter->failed |= !entry;
	return entry;
}

static struct meter_label *label_of(struct meter *meter, uint32_t stream)
{
	if (stream >= meter->stream_capacity || !meter->streams[stream].label)
		return NULL;
	return &meter->labels[meter->streams[stream].label - 1];
}

static struct meter_row *meter_row(struct meter *meter, uint32_t stage, uint32_t stream)
{
	struct meter_label *label = label_of(meter, stream);
	struct meter_row *row;

	stream = label ? stream : METER_OTHER_STREAMS;
	row = table_get(&meter->rows, row_key(stage, stream));
	if (likely(row))
		return row;
	row = meter_entry(meter, &meter->rows, row_key(stage, stream), sizeof(*row));
	if (!row)
		return NULL;
	row->counts = (struct row_counts){ .stage = stage, .stream = stream };
	if (label) {
		row->next = label->rows;
		label->rows = row;
	}
	return row;
}

static size_t bucket_of(int64_t latency)
{
	size_t bucket = 0;

	while (bucket < METER_BUCKETS && latency > meter_bounds[bucket])
		bucket++;
	return bucket;
}

/*
 * Add the latencies that meter_see() has noted to their rows. With many rows each is a cache miss,
 * so all are prefetched first.
 */
static void meter_count_latencies(struct meter *meter)
{
	struct meter_row *rows[METER_MAX_NOTED];
	uint8_t buckets[METER_MAX_NOTED];
	size_t count = meter->noted_count;

	for (size_t i = 0; i < count; i++) {
		rows[i] = meter_row(meter, meter->noted[i].stage, meter->noted[i].stream);
		buckets[i] = bucket_of(meter->noted[i].latency);
		if (!rows[i])
			continue;
		__builtin_prefetch(&rows[i]->buckets[buckets[i]], 1);
		__builtin_prefetch(&rows[i]->latency_sum, 1);
	}
	for (size_t i = 0; i < count; i++) {
		if (!rows[i])
			continue;
		rows[i]->buckets[buckets[i]]++;
		rows[i]->latency_sum += (double)meter->noted[i].latency;
	}
	meter->noted_count = 0;
}

static void row_move(struct meter_row *to, const struct meter_row *from)
{
	for (size_t i = 0; i < ROW_TOTALS; i++)
		to->fresh.totals[i] += from->fresh.totals[i];
	for (size_t i = 0; i <= METER_BUCKETS; i++)
		to->buckets[i] += from->buckets[i];
	to->latency_sum += from->latency_sum;
}

/*
 * Take a label from its closed stream, which ends that stream's series. If their counters never
 * grew between two refreshes, no rate has counted their frames, so the counts move to
 * METER_OTHER_STREAMS. Otherwise moving them would count the frames twice.
 */
static void label_take_back(struct meter *meter, struct meter_label *label)
{
	meter->streams[label->stream].label = 0;
	meter->closed_labels--;
	for (struct meter_row *row = label->rows, *next; row; row = next) {
		struct meter_row *other = meter_row(meter, row->counts.stage, METER_OTHER_STREAMS);

		if (other && !label->has_grown)
			row_move(other, row);
		next = row->next;
		free(table_remove(&meter->rows, row_key(row->counts.stage, label->stream)));
	}
}

static struct meter_label *label_longest_closed(struct meter *meter)
{
	struct meter_label *oldest = NULL;

	for (struct meter_label *label = meter->labels; label < meter->labels + meter->label_count;
	     label++)
		if (label->close_number && (!oldest || label->close_number < oldest->close_number))
			oldest = label;
	return oldest;
}

static void label_follow_life(struct meter *meter, struct meter_label *label, bool closed)
{
	meter->closed_labels += closed - !!label->close_number;
	label->close_number = closed ? ++meter->closes : 0;
}

static void label_give(struct meter *meter, uint32_t id)
{
	struct meter_stream *stream = &meter->streams[id];
	bool has_room = meter->label_count < meter->stream_limit;
	struct meter_label *label;

	if ((!has_room && (!meter->closed_labels || stream->life.closed)) ||
	    !strcmp(meter->names->streams[id], NAMES_OTHER_STREAMS))
		return;
	label = has_room ? &meter->labels[meter->label_count++] : label_longest_closed(meter);
	if (!has_room)
		label_take_back(meter, label);
	*label = (struct meter_label){ .stream = id };
	label_follow_life(meter, label, stream->life.closed);
	stream->label = label - meter->labels + 1;
}

/* Add what is new in a row of the profile to the series that its stream has now. */
static void meter_gather(void *context, const struct row_counts *counts)
{
	struct meter *meter = context;
	struct meter_row *row = meter_row(meter, counts->stage, counts->stream);
	struct row_counts *before = meter_entry(
		meter, &meter->gathered, row_key(counts->stage, counts->stream), sizeof(*before));

	if (!row || !before || counts->stage >= meter->stage_count)
		return;
	meter->stages[counts->stage].has_rows = true;
	for (size_t i = 0; i < ROW_TOTALS; i++)
		row->fresh.totals[i] += counts->totals[i] - before->totals[i];
	row->fresh.ongoing += counts->ongoing;
	*before = *counts;
}

static void meter_gather_last(void *context, const struct row_counts *counts)
{
	struct meter *meter = context;

	meter_gather(meter, counts);
	free(table_remove(&meter->gathered, row_key(counts->stage, counts->stream)));
}

static void take_stream_event(struct meter *meter, const struct event *event)
{
	struct meter_stream *stream = &meter->streams[event->stream];

	if (unlikely(stream_life_take(&stream->life, event)) && stream->label)
		label_follow_life(meter, label_of(meter, event->stream), stream->life.closed);
	if (unlikely(!stream->label) && event_has_stage(event))
		label_give(meter, event->stream);
}

static void take_gauge(struct meter_stage *gauge, const struct event *event)
{
	gauge->interval = gauge->sampled_at ? event->time - gauge->sampled_at : 0;
	gauge->sampled_at = event->time;
	gauge->value = event->value;
}

void meter_write(struct meter *meter, const struct profile *profile, const struct event *events,
		 size_t count)
{
	/* First, since these events may move a label to another stream. */
	meter_count_latencies(meter);
	if (array_reserve(meter->stages, meter->stage_capacity, meter->names->stage_count) ||
	    array_reserve(meter->streams, meter->stream_capacity, meter->names->stream_count)) {
		meter->failed = true;
		return;
	}
	meter->stage_count = meter->names->stage_count;
	for (const struct event *event = events; count--; event++) {
		if (likely(event->kind <= EVENT_SPAN) || event_has_stream(event))
			take_stream_event(meter, event);
		else if (event->kind == EVENT_GAUGE)
			take_gauge(&meter->stages[event->stage], event);
		else if (event->kind == EVENT_FORGET)
			peek_stream(profile, event->stream, meter_gather_last, meter);
	}
}

void meter_see(struct meter *meter, const struct visit *frame)
{
	if (frame->fate != FRAME_COMPLETED || !frame->timed)
		return;
	meter->noted[meter->noted_count++] =
		(struct meter_latency){ frame->end - frame->begin, frame->stage, frame->stream };
	if (meter->noted_count == METER_MAX_NOTED)
		meter_count_latencies(meter);
}

/*
 * Publish a row's counts, but never lower one. The profile's counts can fall, when a frame is
 * withdrawn or turns out not to be unknown, and monitoring would take that for a restart.
 */
static void row_show(struct meter_row *row, struct meter_label *label)
{
	for (size_t i = 0; i < ROW_TOTALS; i++) {
		if ((int64_t)row->fresh.totals[i] <= (int64_t)row->counts.totals[i])
			continue;
		row->counts.totals[i] = row->fresh.totals[i];
		if (label)
			label->has_grown |= label->shown;
	}
	row->counts.ongoing = row->fresh.ongoing;
	row->fresh.ongoing = 0;
}

void meter_refresh(struct meter *meter, const struct profile *profile)
{
	struct meter_row *row;

	meter_count_latencies(meter);
	peek_rows(profile, true, meter_gather, meter);
	table_for_each(&meter->rows, row)
		row_show(row, label_of(meter, row->counts.stream));
	for (size_t i = 0; i < meter->label_count; i++)
		meter->labels[i].shown = true;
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

void meter_mark_streams(const struct meter *meter, struct stream_set *used)
{
	for (size_t i = 0; i < meter->label_count; i++)
		stream_set_add(used, meter->labels[i].stream);
}

void meter_release(struct meter *meter)
{
	table_free_all(&meter->gathered);
	free(meter->streams);
	table_free_all(&meter->rows);
	free(meter->stages);
}
