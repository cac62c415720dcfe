// SPDX-License-Identifier: MIT
#include "source/ffmpeg/filter.h"

#include <stdlib.h>

#include "base/util.h"

#define MAX_ENDS 1024

struct filter_source {
	uint64_t count;
};

struct filter_sink {
	struct station station;
	const struct filter_source *source; /* that of its latest frame, if it is video */
	uint64_t next; /* the first of that source's frames that it has not accounted for */
	uint64_t strays; /* outputs since then that matched nothing */
	bool astray; /* records were lost, so what it skips next may not have been dropped */
};

static void *filter_end(struct table *ends, const struct lineage *lineage, uint64_t address,
			size_t size)
{
	void *end = table_get(ends, address);

	if (end || ends->count == MAX_ENDS)
		return end;
	return outlet_allocate(lineage->shared->outlet, ends, address, size);
}

static void filter_input(struct filter *filter, struct lineage *lineage,
			 const struct ffmpeg_call *call)
{
	struct filter_source *source =
		filter_end(&filter->sources, lineage, call->object, sizeof(*source));
	const struct origin *from = lineage_find(lineage, call);

	if (!source)
		return;
	filter->inputs[filter->count++ % FILTER_MEMORY] = (struct filter_input){
		.source = source,
		.index = source->count++,
		.data = call->data,
		.time = call->begin,
		.pts = call->pts,
		.best_effort = call->best_effort,
		.packet_size = call->packet_size,
		.thread = call->thread,
		.media = call->media,
		.has_origin = from,
		.origin = from ? *from : (struct origin){ .key = lineage->spare_key++ },
	};
}

/* How well the input explains the output: zero for not at all, and one if it only could have. */
static int input_score(const struct filter_input *input, const struct filter_sink *sink,
		       const struct ffmpeg_call *call)
{
	bool same_data = input->data == call->data, same_pts = input->pts == call->pts;
	/* Inputs of one graph often share their time stamps, but hardly their packets' sizes. */
	bool same_size = input->packet_size == call->packet_size;
	bool matches = input->best_effort == call->best_effort;

	if (input->media != call->media)
		return 0;
	/* A PTS alone can be equal by chance, in another time base. */
	if (call->best_effort == FFMPEG_NO_PTS)
		matches &= same_data || (same_pts && input->index + 1 == input->source->count);
	if (!matches)
		return 1;
	return 2 + same_pts + 2 * (input->source == sink->source) + 4 * same_size + 8 * same_data;
}

static const struct filter_input *filter_match(const struct filter *filter,
					       const struct filter_sink *sink,
					       const struct ffmpeg_call *call, bool *matched)
{
	const struct filter_input *best = NULL;
	int best_score = 0;

	for (size_t back = 1; back <= MIN(filter->count, FILTER_MEMORY); back++) {
		const struct filter_input *input =
			&filter->inputs[(filter->count - back) % FILTER_MEMORY];
		int score = input_score(input, sink, call);

		if (score > best_score) {
			best = input;
			best_score = score;
		}
	}
	*matched = best_score > 1;
	return best;
}

/* The source's frames before @index that have not come out never will. */
static void sink_catch_up(struct filter_sink *sink, struct lineage *lineage, uint64_t index,
			  const struct ffmpeg_call *call)
{
	for (uint64_t i = sink->next + sink->strays; !sink->astray && i < index; i++)
		station_emit(&sink->station, lineage,
			     (struct event){ .time = call->end,
					     .key = lineage->spare_key++,
					     .thread = call->thread,
					     .kind = EVENT_DROP });
	sink->next = MAX(sink->next, index);
	sink->strays = 0;
	sink->astray = false;
}

static void sink_finish(struct filter_sink *sink, struct lineage *lineage,
			const struct ffmpeg_call *call)
{
	if (sink->source)
		sink_catch_up(sink, lineage, sink->source->count, call);
}

static void sink_follow(struct filter_sink *sink, struct lineage *lineage,
			const struct filter_input *input, const struct ffmpeg_call *call)
{
	if (sink->source && sink->source != input->source)
		sink->next = input->index;
	sink->source = input->source;
	sink_catch_up(sink, lineage, input->index, call);
	sink->next = MAX(sink->next, input->index + 1);
}

static void filter_output(struct filter *filter, struct filter_sink *sink, struct lineage *lineage,
			  const struct ffmpeg_call *call)
{
	bool matched;
	const struct filter_input *input = filter_match(filter, sink, call, &matched);
	bool nameless = input && input->origin.nameless;
	struct origin origin = matched && !nameless ?
				       input->origin :
				       (struct origin){ .key = lineage->spare_key++ };

	if (!sink->station.job && nameless) {
		sink->astray = true;
		filter->work = 0;
		lineage_add(lineage, call, input->origin);
		return;
	}
	if (!sink->station.job)
		station_open(&sink->station, lineage, "filter", call->media,
			     input && input->has_origin ? &input->origin : NULL);
	if (matched && call->media == FFMPEG_VIDEO)
		sink_follow(sink, lineage, input, call);
	if (matched)
		station_emit(&sink->station, lineage,
			     (struct event){ .time = input->time,
					     .key = origin.key,
					     .thread = input->thread,
					     .kind = EVENT_BEGIN });
	sink->strays += !matched;
	station_emit(&sink->station, lineage,
		     (struct event){ .time = call->end,
				     .key = origin.key,
				     .arg = filter->work,
				     .thread = call->thread,
				     .kind = EVENT_END,
				     .flags = matched ? 0 : EVENT_UNTIMED });
	filter->work = 0;
	origin.stream = sink->station.stream;
	origin.stage = sink->station.stage;
	lineage_add(lineage, call, origin);
}

void filter_take(struct filter *filter, struct lineage *lineage, const struct ffmpeg_call *call)
{
	struct filter_sink *sink;

	if (filter->lost != call->lost) {
		table_for_each(&filter->sinks, sink)
			sink->astray = true;
		filter->lost = call->lost;
		filter->count = 0;
		filter->work = 0;
	}
	filter->work += call->end - call->begin;
	if (call->function == FFMPEG_FILTER_IN && call->data && call->result >= 0)
		filter_input(filter, lineage, call);
	if (call->function == FFMPEG_FILTER_RUN && call->result == FFMPEG_END_OF_FILE)
		table_for_each(&filter->sinks, sink)
			sink_finish(sink, lineage, call);
	if (call->function != FFMPEG_FILTER_OUT)
		return;
	sink = filter_end(&filter->sinks, lineage, call->object, sizeof(*sink));
	if (sink && call->result >= 0) {
		sink->astray |= !sink->station.job && call->lost;
		filter_output(filter, sink, lineage, call);
	} else if (sink && call->result == FFMPEG_END_OF_FILE) {
		sink_finish(sink, lineage, call);
	}
}

void filter_free(struct filter *filter, struct lineage *lineage)
{
	struct filter_source *source;
	struct filter_sink *sink;

	if (!filter)
		return;
	table_for_each(&filter->sources, source)
		free(source);
	table_for_each(&filter->sinks, sink) {
		station_close(&sink->station, lineage);
		free(sink);
	}
	table_release(&filter->sources);
	table_release(&filter->sinks);
	free(filter);
}
