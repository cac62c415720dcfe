// SPDX-License-Identifier: MIT
#include "interpret/ffmpeg/process.h"

#include <stdio.h>
#include <stdlib.h>

#include "interpret/ffmpeg/bitstream_filter.h"
#include "interpret/ffmpeg/codec.h"
#include "interpret/ffmpeg/demuxer.h"
#include "interpret/ffmpeg/filter_graph.h"
#include "interpret/ffmpeg/muxer.h"

/* The most objects of each kind in one process. */
#define MAX_OBJECTS 4096

/*
 * An input may have no address until it is open, so until then its key is made from the thread's
 * id.
 */
#define OPENING_INPUT(thread) ((uint64_t)(thread) << 1 | 1)

void ffmpeg_process_init(struct ffmpeg_process *process, struct ffmpeg_shared *shared)
{
	process->context = (struct context){ .shared = shared,
					     .event_queue = &shared->event_queue,
					     .opening = shared->openings++,
					     /* Far from any PTS, and exact in a double. */
					     .spare_key = -(1LL << 52) };
}

static void *object_add(struct ffmpeg_process *process, struct table *table, uint64_t address,
			size_t size)
{
	struct context *context = &process->context;

	if (table->count < MAX_OBJECTS)
		return event_queue_allocate(context->event_queue, table, address, size);
	event_queue_lose(context->event_queue, context->domain, GAP_LIMIT, process->last_time,
			 process->last_time, 1);
	return NULL;
}

/*
 * The lowest number that no object in @table has in its member at @offset. An object that is closed
 * and opened again thus gets its old number, and keeps its row.
 */
static unsigned int free_number(const struct table *table, size_t offset)
{
	bool used[MAX_OBJECTS + 2] = { false };
	unsigned int number = 1;
	const char *object;

	table_for_each(table, object)
		used[*(const unsigned int *)(object + offset)] = true;
	while (used[number])
		number++;
	return number;
}

static struct demuxer *process_demuxer(struct ffmpeg_process *process, uint64_t address)
{
	struct table *table = &process->demuxers;
	struct demuxer *demuxer = table_get(table, address);

	if (!demuxer && (demuxer = object_add(process, table, address, sizeof(*demuxer))))
		demuxer_init(demuxer, &process->context,
			     free_number(table, offsetof(struct demuxer, number)));
	return demuxer;
}

static struct muxer *process_muxer(struct ffmpeg_process *process, uint64_t address, bool saw_all)
{
	struct table *table = &process->muxers;
	struct muxer *muxer = table_get(table, address);

	if (!muxer && (muxer = object_add(process, table, address, sizeof(*muxer))))
		*muxer = (struct muxer){ .context = &process->context,
					 .number =
						 free_number(table, offsetof(struct muxer, number)),
					 .saw_all = saw_all };
	process->context.writes = true;
	return muxer;
}

static struct codec *process_codec(struct ffmpeg_process *process, uint64_t address)
{
	struct codec *codec = table_get(&process->codecs, address);

	if (!codec && (codec = object_add(process, &process->codecs, address, sizeof(*codec))))
		codec->context = &process->context;
	return codec;
}

static struct filter_graph *process_graph(struct ffmpeg_process *process, uint64_t address)
{
	struct filter_graph *graph = table_get(&process->graphs, address);

	if (!graph && (graph = object_add(process, &process->graphs, address, sizeof(*graph))))
		graph->context = &process->context;
	return graph;
}

static struct bitstream_filter *process_bitstream_filter(struct ffmpeg_process *process,
							 uint64_t address)
{
	return table_get(&process->bitstream_filters, address) ?:
		       object_add(process, &process->bitstream_filters, address,
				  sizeof(struct bitstream_filter));
}

/*
 * The object at @address is about to be freed with its rows, so no thread may still refer to them.
 */
static void threads_leave(struct ffmpeg_process *process, uint64_t address, int64_t time)
{
	const void *codec = table_get(&process->codecs, address);
	struct calling_thread *thread;

	table_for_each(&process->threads, thread) {
		if (thread->calling && (thread->call.graph ?: thread->call.object) == address)
			calling_thread_settle(thread, EVENT_WITHDRAW, time);
		if (thread->program_row && thread->program_row->owner == codec)
			calling_thread_put(thread, EVENT_END, time);
		frame_round_flush(&thread->round, process->context.event_queue);
	}
}

/* Whatever was at @address is gone. */
static void process_forget(struct ffmpeg_process *process, uint64_t address,
			   const struct call *call)
{
	struct filter_graph *graph;
	struct demuxer *demuxer;
	struct muxer *muxer;
	struct codec *codec;

	process->context.now = call->end;
	threads_leave(process, address, call->end);
	if ((demuxer = table_remove(&process->demuxers, address)))
		demuxer_release(demuxer);
	if ((codec = table_remove(&process->codecs, address)))
		codec_release(codec, call);
	if ((graph = table_remove(&process->graphs, address)))
		filter_graph_release(graph, call);
	if ((muxer = table_remove(&process->muxers, address)))
		muxer_release(muxer, call);
	free(table_remove(&process->bitstream_filters, address));
	free(demuxer);
	free(codec);
	free(graph);
	free(muxer);
}

enum object_kind {
	OBJECT_DEMUXER,
	OBJECT_CODEC,
	OBJECT_GRAPH,
	OBJECT_MUXER,
	OBJECT_BITSTREAM_FILTER,
	OBJECT_NONE,
};

static enum object_kind function_object(unsigned int function)
{
	return function <= FFMPEG_SEEK		 ? OBJECT_DEMUXER :
	       function <= FFMPEG_RECEIVE_PACKET ? OBJECT_CODEC :
	       function <= FFMPEG_FILTER_RUN	 ? OBJECT_GRAPH :
	       function <= FFMPEG_WRITE_TRAILER	 ? OBJECT_MUXER :
	       function <= FFMPEG_BITSTREAM_OUT	 ? OBJECT_BITSTREAM_FILTER :
						   OBJECT_NONE;
}

/* The program has come back for another frame, on this thread or on another. */
static void process_ask(struct ffmpeg_process *process, struct calling_thread *thread,
			const struct codec *codec)
{
	struct calling_thread *taker = codec ? table_get(&process->threads, codec->taker) : NULL;

	calling_thread_ask(thread, thread->call.begin);
	if (taker && taker->program_row && taker->program_row->owner == codec)
		calling_thread_put(taker, EVENT_END, thread->call.begin);
}

static struct thread_note *process_note(const struct ffmpeg_process *process,
					const struct calling_thread *thread)
{
	return thread_note_find(process->context.shared->notes, thread->id);
}

/* An input of unknown origin is taken to be made from the frame that the thread is working on. */
static void process_offer(struct ffmpeg_process *process, struct calling_thread *thread,
			  struct codec *codec)
{
	const struct thread_note *note = process_note(process, thread);

	if (note && note->frame.known)
		codec_offer(codec, &thread->call,
			    &(struct origin){ .frame = { note->frame.key, note->frame.stream,
							 note->frame.opening },
					      .stage = note->frame.stage });
	else if (thread->program_row && !frame_round_is_shared(&thread->round))
		codec_offer(codec, &thread->call, &thread->frame);
	else
		codec_offer(codec, &thread->call, NULL);
}

static void process_enter(struct ffmpeg_process *process, struct calling_thread *thread)
{
	const struct call *call = &thread->call;
	struct bitstream_filter *filter;
	struct filter_graph *graph;
	struct muxer *muxer;
	struct codec *codec;

	thread->round.has_worked |=
		call->function >= FFMPEG_SEND_FRAME && call->function < FFMPEG_BITSTREAM_IN;
	switch (function_object(call->function)) {
	case OBJECT_DEMUXER:
		process_ask(process, thread, NULL);
		break;
	case OBJECT_CODEC:
		codec = call->media == FFMPEG_OTHER_MEDIA ? NULL :
							    process_codec(process, call->object);
		if (call_decodes(call))
			process_ask(process, thread, codec);
		if (codec)
			process_offer(process, thread, codec);
		break;
	case OBJECT_GRAPH:
		if ((graph = process_graph(process, call->graph)))
			filter_graph_enter(graph, call);
		break;
	case OBJECT_MUXER:
		if ((muxer = process_muxer(process, call->object, false)))
			muxer_enter(muxer, call);
		break;
	default:
		if ((filter = process_bitstream_filter(process, call->object)))
			bitstream_filter_enter(filter, &process->context, call);
	}
}

/*
 * A call that receives from a codec has returned. A decoded picture enters the stage "program",
 * except in the ffmpeg command, which only waits between its calls.
 */
static void process_receive(struct calling_thread *thread, struct codec *codec,
			    const struct call *call)
{
	struct row_owner owner = { codec, JOB_PROGRAM, 1, "", 0 };
	struct thread_note *note = process_note(thread->process, thread);
	struct origin origin;

	if (!codec_receive(codec, call, &origin) || codec->encodes || call->media != FFMPEG_VIDEO ||
	    thread->record.head.flags & FFMPEG_IN_COMMAND)
		return;
	if (note && note->capturing) {
		note->taken = origin_staged(&origin);
		note->arrival = origin.since;
		return;
	}
	if (!codec->program_row || codec->program_row->stream != origin.frame.stream)
		codec->program_row = stage_row_get(codec->context, owner, call, &origin);
	if (codec->program_row)
		calling_thread_take(thread, codec->program_row, &origin, call);
	codec->taker = thread->id;
}

/* The input that @call was opening gets its @address, or is gone. */
static void process_opened(struct ffmpeg_process *process, const struct call *call,
			   uint64_t address)
{
	struct demuxer *demuxer;

	if (call->result >= 0 && address != call->object) {
		process_forget(process, address, call);
		demuxer = table_get(&process->demuxers, call->object);
		if (demuxer)
			demuxer->saw_all = true;
		if (demuxer && event_queue_check(process->context.event_queue,
						 table_put(&process->demuxers, address, demuxer)))
			table_remove(&process->demuxers, call->object);
	}
	process_forget(process, call->object, call);
}

static void process_return(struct ffmpeg_process *process, struct calling_thread *thread,
			   const struct call *call)
{
	struct bitstream_filter *filter;
	struct filter_graph *graph;
	struct demuxer *demuxer;
	struct muxer *muxer;
	struct codec *codec;

	switch (function_object(call->function)) {
	case OBJECT_DEMUXER:
		if (call->function == FFMPEG_OPEN_INPUT)
			process_opened(process, call, thread->record.head.object);
		else if ((demuxer = table_get(&process->demuxers, call->object)))
			demuxer_return(demuxer, call);
		break;
	case OBJECT_CODEC:
		codec = table_get(&process->codecs, call->object);
		if (codec && call_takes_item(call))
			codec_send(codec, call);
		else if (codec)
			process_receive(thread, codec, call);
		break;
	case OBJECT_GRAPH:
		if ((graph = table_get(&process->graphs, call->graph)))
			filter_graph_return(graph, call);
		break;
	case OBJECT_MUXER:
		if ((muxer = table_get(&process->muxers, call->object)))
			muxer_return(muxer, call);
		break;
	default:
		if ((filter = table_get(&process->bitstream_filters, call->object)))
			bitstream_filter_return(filter, &process->context, call);
	}
}

static struct call record_call(const struct calling_thread *thread, int64_t time)
{
	const struct ffmpeg_call *record = &thread->record.call;
	struct call call = { .begin = time,
			     .end = time,
			     .object = record->head.object,
			     .item = record->item,
			     .result = record->head.result,
			     .thread = thread->id,
			     .function = record->head.function,
			     .media = MIN(record->head.media, FFMPEG_OTHER_MEDIA) };

	if (call.function == FFMPEG_OPEN_INPUT)
		call.object = OPENING_INPUT(thread->id);
	if (function_object(call.function) == OBJECT_GRAPH)
		call.graph = record->graph ?: call.object;
	else
		call.tail = record->tail;
	return call;
}

/*
 * A call may be left without its return, by an exception or longjmp(), or be interrupted by one
 * that a callback makes. Then the thread's time in it is not known, and is left out.
 */
static void process_take_call(struct ffmpeg_process *process, struct calling_thread *thread,
			      struct call call)
{
	const struct call entry = thread->call;
	bool returns = thread->record.head.flags & FFMPEG_RETURN;
	bool paired = returns && thread->calling && entry.function == call.function &&
		      entry.object == call.object;
	struct thread_note *note = process_note(process, thread);

	if (note) {
		note->in_framework = !returns;
		note->framework_time += paired ? MAX(call.end - entry.begin, 0) : 0;
	}
	calling_thread_settle(thread, EVENT_WITHDRAW, call.end);
	if (!returns) {
		thread->call = call;
		thread->calling = true;
		process_enter(process, thread);
		return;
	}
	if (paired) {
		call.begin = MIN(entry.begin, call.end);
		call.graph = entry.graph;
		if (call_takes_item(&call))
			call.item = entry.item;
		if (call_takes_item(&call) || function_object(call.function) == OBJECT_CODEC)
			call.media = entry.media;
	}
	process_return(process, thread, &call);
}

/*
 * A name record comes just before the call that needs it, and has that call's function in @result.
 */
static void process_take_name(struct ffmpeg_process *process, struct calling_thread *thread,
			      const struct call *call)
{
	struct ffmpeg_name *name = &thread->record.name;
	uint64_t address = call->object;
	struct demuxer *demuxer;
	struct muxer *muxer;
	struct codec *codec;

	name->kind[sizeof(name->kind) - 1] = name->url[sizeof(name->url) - 1] = '\0';
	if (call->result == FFMPEG_OPEN_INPUT) {
		address = OPENING_INPUT(thread->id);
		process_forget(process, address, call);
	}
	switch (function_object(call->result)) {
	case OBJECT_DEMUXER:
		if ((demuxer = process_demuxer(process, address)))
			demuxer_name(demuxer, name);
		break;
	case OBJECT_CODEC:
		if ((codec = process_codec(process, address)))
			snprintf(codec->kind, sizeof(codec->kind), "%s", name->kind);
		break;
	case OBJECT_MUXER:
		if ((muxer = process_muxer(process, address, false)))
			muxer_name(muxer, name);
		break;
	default:
		break;
	}
}

static void process_take_node(struct ffmpeg_process *process, struct ffmpeg_node *node,
			      const struct call *call)
{
	struct filter_graph *graph = table_get(&process->graphs, node->graph);

	node->name[sizeof(node->name) - 1] = node->expression[sizeof(node->expression) - 1] = '\0';
	/* This is a new graph at the address of one whose end we missed. */
	if (graph && graph->topology.complete && !table_get(&graph->topology.nodes, call->object))
		process_forget(process, node->graph, call);
	graph = process_graph(process, node->graph);
	if (graph)
		event_queue_check(process->context.event_queue,
				  topology_add(&graph->topology, node));
}

/* Records that tell of something within the thread's call. */
static void process_take_inner(struct ffmpeg_process *process, struct calling_thread *thread,
			       const struct call *call)
{
	const struct call *outer = &thread->call;
	struct demuxer *demuxer = table_get(&process->demuxers, outer->object);
	struct muxer *muxer = table_get(&process->muxers, outer->object);

	if (!thread->calling)
		return;
	if (demuxer && call->function == FFMPEG_KEEP_PACKET && outer->function == FFMPEG_PROBE)
		demuxer_keep(demuxer, outer, call);
	if (demuxer && call->function == FFMPEG_RTP)
		demuxer_receive_rtp(demuxer, call);
	if (muxer && call->function == FFMPEG_RTP)
		muxer_send_rtp(muxer, call);
	if (muxer && call->function == FFMPEG_OPEN_FILE)
		muxer->opened_file = true;
	if (muxer && call->function == FFMPEG_WRITTEN)
		muxer_count(muxer, &thread->record.written);
}

void ffmpeg_process_take(struct ffmpeg_process *process, struct calling_thread *thread,
			 int64_t time)
{
	struct call call = record_call(thread, time);
	struct filter_graph *graph;
	struct codec *codec;

	if (ffmpeg_renews(call.function))
		process_forget(process, call.object, &call);
	switch (call.function) {
	case FFMPEG_OPEN_CODEC:
	case FFMPEG_FLUSH:
		if ((codec = process_codec(process, call.object)))
			codec_flush(codec, &call);
		break;
	case FFMPEG_CONFIGURE:
		if ((graph = process_graph(process, call.object)))
			graph->saw_all = true;
		break;
	case FFMPEG_ADD_OUTPUT_STREAM:
		process_muxer(process, call.object, true);
		break;
	case FFMPEG_KEEP_PACKET:
	case FFMPEG_OPEN_FILE:
	case FFMPEG_WRITTEN:
	case FFMPEG_RTP:
		process_take_inner(process, thread, &call);
		break;
	case FFMPEG_WORKED:
		/* It comes just before the return of a call, whose time so far counts too. */
		if (thread->calling && thread->call.object == call.object)
			call.begin = MIN(thread->call.begin, call.end);
		if ((codec = table_get(&process->codecs, call.object)))
			codec_note_threads(codec, &call, thread->record.worked.time);
		break;
	case FFMPEG_NAME:
		process_take_name(process, thread, &call);
		break;
	case FFMPEG_NODE:
		process_take_node(process, &thread->record.node, &call);
		break;
	default:
		if (ffmpeg_reports_return(call.function))
			process_take_call(process, thread, call);
	}
}

/* The row that the thread is working in, or NULL. The row is created if this call is its first. */
static struct stage_row *process_row(struct ffmpeg_process *process, struct calling_thread *thread)
{
	const struct call *call = &thread->call;
	struct filter_graph *graph;
	struct demuxer *demuxer;
	struct muxer *muxer;
	struct codec *codec;

	switch (thread->calling ? function_object(call->function) : OBJECT_NONE) {
	case OBJECT_DEMUXER:
		demuxer = table_get(&process->demuxers, call->object);
		return demuxer ? demuxer_main_row(demuxer, call) : NULL;
	case OBJECT_CODEC:
		codec = table_get(&process->codecs, call->object);
		return codec ? codec->row : NULL;
	case OBJECT_GRAPH:
		graph = table_get(&process->graphs, call->graph);
		return graph ? filter_graph_main_row(graph, call) : NULL;
	case OBJECT_MUXER:
		muxer = table_get(&process->muxers, call->object);
		return muxer ? muxer_main_row(muxer, call) : NULL;
	default:
		return thread->program_row;
	}
}

uint32_t ffmpeg_process_stage(struct ffmpeg_process *process, struct calling_thread *thread)
{
	/* An output has no stream until its first packet, and a short wait must not give it one. */
	bool early = thread->calling && thread->call.function == FFMPEG_WRITE_HEADER;
	const struct stage_row *row =
		early ? thread->placeholder_row : process_row(process, thread);

	return row ? row->stage : EVENT_QUEUE_NO_STAGE;
}

void ffmpeg_process_show_call(struct ffmpeg_process *process, struct calling_thread *thread)
{
	const struct call *call = &thread->call;
	enum object_kind kind = function_object(call->function);
	struct stage_row *row;

	thread->shown = true;
	/*
	 * A codec or a muxer needs no placeholder if it was given a frame, which is open there
	 * already.
	 */
	if (kind == OBJECT_BITSTREAM_FILTER || (kind != OBJECT_GRAPH && call->item.data))
		return;
	row = process_row(process, thread);
	if (row)
		calling_thread_show(thread, row);
}

void ffmpeg_process_lose(struct ffmpeg_process *process, int64_t time)
{
	const struct call call = { .begin = time, .end = time };
	struct calling_thread *thread;
	struct filter_graph *graph;
	struct demuxer *demuxer;
	struct muxer *muxer;
	struct codec *codec;

	table_for_each(&process->threads, thread) {
		calling_thread_settle(thread, EVENT_WITHDRAW, time);
		calling_thread_put(thread, EVENT_ABANDON, time);
	}
	table_for_each(&process->demuxers, demuxer)
		demuxer->saw_all = false;
	table_for_each(&process->codecs, codec)
		codec_lose(codec, &call);
	table_for_each(&process->graphs, graph)
		filter_graph_lose(graph);
	table_for_each(&process->muxers, muxer)
		muxer_lose(muxer, &call);
	table_free_all(&process->bitstream_filters);
}

void ffmpeg_process_release(struct ffmpeg_process *process, int64_t time)
{
	const struct call call = { .begin = time, .end = time };
	struct calling_thread *thread;
	struct filter_graph *graph;
	struct demuxer *demuxer;
	struct muxer *muxer;
	struct codec *codec;

	process->context.now = time;
	table_for_each(&process->threads, thread) {
		/*
		 * The call's placeholder already stands for the frame that the graph is working on.
		 */
		graph = thread->placeholder_row ? table_get(&process->graphs, thread->call.graph) :
						  NULL;
		if (graph)
			graph->shown_row = thread->placeholder_row;
		calling_thread_settle(thread, EVENT_STOP, time);
		calling_thread_put(thread, EVENT_STOP, time);
		frame_round_flush(&thread->round, process->context.event_queue);
		thread->process = NULL;
	}
	table_for_each(&process->demuxers, demuxer)
		demuxer_release(demuxer);
	table_for_each(&process->graphs, graph)
		filter_graph_release(graph, &call);
	table_for_each(&process->codecs, codec)
		codec_release(codec, &call);
	table_for_each(&process->muxers, muxer)
		muxer_release(muxer, &call);
	table_free_all(&process->demuxers);
	table_free_all(&process->graphs);
	table_free_all(&process->codecs);
	table_free_all(&process->muxers);
	table_free_all(&process->bitstream_filters);
	pipeline_leave(&process->context.shared->pipelines, &process->context.member);
	table_release(&process->threads);
	table_release(&process->context.streams);
	handoffs_release(&process->context.handoffs);
}
