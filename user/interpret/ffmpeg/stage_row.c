// SPDX-License-Identifier: MIT
#include "interpret/ffmpeg/stage_row.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_ROWS 8192

static const char *const modules[] = {
	[JOB_READ] = "read",	 [JOB_DECODE] = "decode", [JOB_PROGRAM] = "program",
	[JOB_FILTER] = "filter", [JOB_ENCODE] = "encode", [JOB_WRITE] = "write",
};

/* The stage for a row of @owner, whose @number must not be zero. */
static uint32_t owner_stage(struct context *context, struct row_owner owner, uint8_t media)
{
	bool audio = media == FFMPEG_AUDIO && owner.job != JOB_READ && owner.job != JOB_WRITE;
	bool may_join = owner.job == JOB_FILTER || owner.job == JOB_WRITE;
	char module[64];
	int length =
		snprintf(module, sizeof(module), "%s%s", audio ? "audio " : "", modules[owner.job]);
	uint32_t stage;

	if (owner.number > 1)
		snprintf(module + length, sizeof(module) - length, " %u", owner.number);
	stage = event_queue_domain_stage(
		context->event_queue, context->domain, context_pipeline(context), module, "PROCESS",
		STAGE_OWN_TIME | STAGE_TRACKED | (may_join ? 0 : STAGE_PER_STREAM));
	if (stage != EVENT_QUEUE_NO_STAGE && *owner.factory)
		event_queue_check(context->event_queue,
				  names_describe_stage(context->event_queue->names, stage,
						       owner.factory, NULL) == -ENOMEM ?
					  -ENOMEM :
					  0);
	return stage;
}

static bool stream_has_job(const struct ffmpeg_shared *shared, uint32_t stream, enum job job)
{
	const struct stage_row *row;

	list_for_each(&shared->rows, row, link)
		if (row->stream == stream && row->job == job)
			return true;
	return false;
}

uint32_t stage_rows_spare_stream(struct context *context, const char *prefix, enum job job)
{
	uint32_t stream, previous = UINT32_MAX;

	/* Different names give one stream when the names are full, or the user has renamed them. */
	for (size_t i = 0;; i++, previous = stream) {
		stream = event_queue_stream(context->event_queue, "%s%zu", prefix, i);
		if (stream == previous || i == context->shared->row_count ||
		    !stream_has_job(context->shared, stream, job))
			return stream;
	}
}

static bool row_number_is_taken(const struct stage_row *row)
{
	const struct stage_row *other;

	list_for_each(&row->context->shared->rows, other, link)
		if (other->use == row->use && other->job == row->job &&
		    other->number == row->number)
			return true;
	return false;
}

/*
 * Set STAGE_SHARED if the stage handles different streams on different threads. Their busy times
 * must not be added up: sixteen cameras that each keep a thread a tenth busy do not saturate it.
 */
static void row_flag_if_shared(const struct stage_row *row)
{
	const struct stage_row *other;

	list_for_each(&row->context->shared->rows, other, link)
		if (other->stage == row->stage && other->stream != row->stream &&
		    other->thread != row->thread)
			event_queue_flag(row->context->event_queue, row->stage, STAGE_SHARED);
}

static struct stage_row *row_add(struct context *context, struct row_owner owner,
				 const struct call *call, uint32_t stream)
{
	struct stage_row *row = event_queue_allocate(context->event_queue, NULL, 0, sizeof(*row));

	if (!row)
		return NULL;
	*row = (struct stage_row){ .context = context,
				   .use = table_get(&context->streams, stream),
				   .owner = owner.object,
				   .job = owner.job,
				   .number = owner.number ?: 1,
				   .stream = stream,
				   .thread = call->thread,
				   .index = owner.index };
	if (!row->use && (row->use = event_queue_allocate(context->event_queue, &context->streams,
							  stream, sizeof(*row->use))))
		row->use->opening = context->opening;
	if (!row->use) {
		free(row);
		return NULL;
	}
	while (!owner.number && row_number_is_taken(row))
		row->number++;
	owner.number = row->number;
	row->stage = owner_stage(context, owner, call->media);
	row_flag_if_shared(row);
	row->use->rows[row->job]++;
	list_prepend(&context->shared->rows, &row->link);
	context->shared->row_count++;
	return row;
}

struct stage_row *stage_row_get(struct context *context, struct row_owner owner,
				const struct call *call, const struct origin *origin)
{
	const char *prefix = call->media == FFMPEG_AUDIO ? "audio" : "video";
	struct stage_row *row;

	list_for_each(&context->shared->rows, row, link)
		if (row->owner == owner.object && row->job == owner.job &&
		    (origin ? row->stream == origin->frame.stream :
			      row->unnamed && row->index == owner.index))
			return row;
	if (context->shared->row_count == MAX_ROWS) {
		context_lose(context, call);
		return NULL;
	}
	row = row_add(context, owner, call,
		      origin ? origin->frame.stream :
			       stage_rows_spare_stream(context, prefix, owner.job));
	if (row && origin)
		event_queue_edge(context->event_queue, origin->stage, row->stage);
	else if (row)
		row->unnamed = true;
	return row;
}

/*
 * Emit EVENT_CLOSE, which releases the stream's triggers and metric labels. Its frames have all
 * been settled.
 */
static void stream_close(struct context *context, uint32_t stream)
{
	struct stream_use *use = table_remove(&context->streams, stream);
	struct event close = { .time = context->now,
			       .stopped = true,
			       .stream = stream,
			       .opening = use->opening,
			       .kind = EVENT_CLOSE };

	event_queue_add(context->event_queue, close);
	close.opening = context->opening;
	if (close.opening != use->opening)
		event_queue_add(context->event_queue, close);
	free(use);
}

static void row_free(struct stage_row *row)
{
	struct stream_use *use = row->use;
	unsigned int others = 0;

	use->rows[row->job]--;
	if (use->overall_writer == row)
		use->overall_writer = NULL;
	for (size_t job = 0; job < ARRAY_SIZE(use->rows); job++)
		others += use->rows[job];
	if (!others)
		stream_close(row->context, row->stream);
	list_remove(&row->context->shared->rows, &row->link);
	row->context->shared->row_count--;
	free(row);
}

void stage_rows_close(struct context *context, const void *owner)
{
	struct stage_row *row = list_first(&context->shared->rows, struct stage_row, link), *next;

	for (; row; row = next) {
		next = list_next(row, link);
		if (row->owner == owner)
			row_free(row);
	}
}

static void frame_emit(struct event_queue *event_queue, uint32_t stage, struct frame_identity frame,
		       struct event event)
{
	event.stage = stage;
	event.stream = frame.stream;
	event.key = frame.key;
	event.opening = frame.opening;
	event_queue_add(event_queue, event);
}

void stage_row_emit(const struct stage_row *row, struct frame_identity frame, struct event event)
{
	frame_emit(row->context->event_queue, row->stage, frame, event);
}

void stage_row_mark(const struct stage_row *row, struct frame_identity frame, uint8_t kind,
		    int64_t time, uint32_t thread)
{
	stage_row_emit(row, frame, (struct event){ .time = time, .thread = thread, .kind = kind });
}

void stage_row_drop(const struct stage_row *row, struct frame_identity frame, enum drop_cause cause,
		    const struct call *call)
{
	stage_row_emit(row, frame,
		       (struct event){ .time = call->end,
				       .cause = cause,
				       .thread = call->thread,
				       .kind = EVENT_DROP });
}

void stage_row_work(const struct stage_row *row, int64_t work, const struct call *call)
{
	if (work > 0)
		stage_row_emit(row, (struct frame_identity){ .stream = row->stream },
			       (struct event){ .time = call->end,
					       .work = work,
					       .thread = call->thread,
					       .kind = EVENT_WORK });
}

void stage_row_fact(const struct stage_row *row, enum fact fact, int64_t value,
		    const struct call *call)
{
	event_queue_add(row->context->event_queue, (struct event){ .time = call->end,
								   .fact = fact,
								   .value = MAX(value, 0),
								   .stage = row->stage,
								   .stream = row->stream,
								   .thread = call->thread,
								   .kind = EVENT_FACT });
}

static bool stage_is_in(struct context *context, uint32_t stage)
{
	return stage != EVENT_QUEUE_NO_STAGE &&
	       !strcmp(context->event_queue->names->stages[stage].pipeline,
		       context_pipeline(context));
}

void stage_row_link(const struct stage_row *row, struct frame_identity child,
		    const struct origin *parent, const struct call *call)
{
	struct frame_identity from = parent->frame;
	uint64_t seed = (uint64_t)from.stream << 16 | from.opening;
	struct event event = { .time = call->end,
			       .token =
				       (int64_t)(hash_text(seed, NAMES_FFMPEG_PIPELINE) ^ from.key),
			       .thread = call->thread,
			       .kind = EVENT_SEND };

	/*
	 * A frame is not linked to itself, which could happen if one file is two of a graph's
	 * inputs.
	 */
	if (from.stream == child.stream && from.key == child.key &&
	    stage_is_in(row->context, parent->stage))
		return;
	/* A process may read its own pipe, where an edge would make a cycle. */
	if (row->job != JOB_READ || !stage_is_in(row->context, parent->stage))
		event_queue_edge(row->context->event_queue, parent->stage, row->stage);
	frame_emit(row->context->event_queue, parent->stage, from, event);
	event.kind = EVENT_RECEIVE;
	stage_row_emit(row, child, event);
}

void stage_row_link_rtp(const struct stage_row *row, struct frame_identity frame, int64_t token,
			const struct call *call)
{
	stage_row_emit(row, frame,
		       (struct event){ .time = call->end,
				       .token = token,
				       .thread = call->thread,
				       .kind = row->job == JOB_READ ? EVENT_RECEIVE : EVENT_SEND,
				       .flags = EVENT_GLOBAL });
}

void stage_row_hide_drops(const struct stage_row *row)
{
	event_queue_flag(row->context->event_queue, row->stage, STAGE_HIDES_DROPS);
}

static uint32_t overall_stage(struct context *context)
{
	return event_queue_domain_stage(context->event_queue, context->domain,
					context_pipeline(context), NULL, NAMES_OVERALL_PROCESS, 0);
}

void stage_row_hide_overall_drops(const struct stage_row *row)
{
	if (row->use->has_overall)
		event_queue_flag(row->context->event_queue, overall_stage(row->context),
				 STAGE_HIDES_DROPS);
}

void stage_row_end_overall(const struct stage_row *row, const struct origin *origin, int64_t time)
{
	struct event end = { .time = time, .kind = EVENT_END, .flags = EVENT_UNTIMED };
	struct stream_use *use = row->use;

	if (!origin->since && !use->has_overall)
		return;
	use->has_overall = true;
	for (size_t cause = 0; cause < CAUSE_COUNT; cause++) {
		stage_row_drop_overall(row, use->early_drops[cause], cause, time);
		use->early_drops[cause] = 0;
	}
	if (origin->since)
		end = (struct event){ .time = time,
				      .length = MAX(time - origin->since, 0),
				      .kind = EVENT_SPAN };
	frame_emit(row->context->event_queue, overall_stage(row->context), origin->frame, end);
}

/*
 * A stream that is only decoded has no OVERALL row. So drops are kept back until a frame reaches
 * the end of the pipeline, which shows that the stream has one.
 */
void stage_row_drop_overall(const struct stage_row *row, uint64_t count, enum drop_cause cause,
			    int64_t time)
{
	struct context *context = row->context;

	if (!row->use->has_overall) {
		row->use->early_drops[cause] += count;
		return;
	}
	while (count--)
		frame_emit(context->event_queue, overall_stage(context),
			   context_spare_frame(context, row->stream),
			   (struct event){ .time = time, .cause = cause, .kind = EVENT_DROP });
}
