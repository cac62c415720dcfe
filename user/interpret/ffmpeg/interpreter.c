// SPDX-License-Identifier: MIT
#include "interpret/ffmpeg/interpreter.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "interpret/ffmpeg/codec.h"
#include "interpret/ffmpeg/filter.h"
#include "model/redact.h"

#define MAX_OBJECTS 4096

void ffmpeg_interpreter_init(struct ffmpeg_interpreter *interpreter, struct ffmpeg_shared *shared)
{
	memset(interpreter, 0, sizeof(*interpreter));
	interpreter->lineage.shared = shared;
	interpreter->lineage.opening = shared->processes++;
	/* Far from any PTS, and exact in a double. */
	interpreter->lineage.spare_key = -(1LL << 52);
}

void ffmpeg_interpreter_release(struct ffmpeg_interpreter *interpreter)
{
	struct filter *filter;
	struct codec *codec;

	table_for_each(&interpreter->codecs, codec)
		codec_free(codec, &interpreter->lineage);
	table_for_each(&interpreter->filters, filter)
		filter_free(filter, &interpreter->lineage);
	table_release(&interpreter->codecs);
	table_release(&interpreter->filters);
}

static void take_packet(struct ffmpeg_interpreter *interpreter, const struct ffmpeg_call *call)
{
	struct origin origin = { .stage = OUTLET_NO_STAGE, .key = call->pts };
	char url[sizeof(call->url)];

	snprintf(url, sizeof(url), "%.*s", (int)sizeof(url) - 1, call->url);
	redact_if_cut(url, sizeof(url));
	origin.stream = outlet_stream(interpreter->lineage.shared->outlet, "%s#%u",
				      *url ? url : "input", call->stream_index);
	lineage_add(&interpreter->lineage, call, origin);
	interpreter->lineage.reads = true;
}

static void *object_get(struct ffmpeg_interpreter *interpreter, struct table *table,
			uint64_t address, size_t size, const struct ffmpeg_call *call)
{
	struct outlet *outlet = interpreter->lineage.shared->outlet;
	void *object = table_get(table, address);

	if (object)
		return object;
	if (table->count < MAX_OBJECTS)
		return outlet_allocate(outlet, table, address, size);
	outlet_gap(outlet, DOMAIN_BPF, call->end, call->end, 1);
	return NULL;
}

static void take_codec_call(struct ffmpeg_interpreter *interpreter, const struct ffmpeg_call *call)
{
	struct lineage *lineage = &interpreter->lineage;
	struct codec *codec;

	interpreter->joined_late |=
		call->function != FFMPEG_OPEN && !table_get(&interpreter->codecs, call->object);
	codec = object_get(interpreter, &interpreter->codecs, call->object, sizeof(*codec), call);
	if (!codec)
		return;
	if (call->function == FFMPEG_OPEN || call->function == FFMPEG_FLUSH)
		codec_flush(codec, lineage, call);
	else if (call->function == FFMPEG_SEND_PACKET || call->function == FFMPEG_SEND_FRAME)
		codec_send(codec, lineage, call);
	else
		codec_receive(codec, lineage, call);
}

static void take_filter_call(struct ffmpeg_interpreter *interpreter, const struct ffmpeg_call *call)
{
	struct filter *filter = object_get(interpreter, &interpreter->filters,
					   call->graph ?: call->object, sizeof(*filter), call);

	if (filter)
		filter_take(filter, &interpreter->lineage, call);
}

void ffmpeg_interpreter_take_node(struct ffmpeg_interpreter *interpreter,
				  const struct ffmpeg_node *node)
{
	struct outlet *outlet = interpreter->lineage.shared->outlet;
	struct filter *filter = table_get(&interpreter->filters, node->graph);

	/* A new graph in the place of one whose end was lost. */
	if (filter && !node->index && filter->topology.nodes.count) {
		filter_free(table_remove(&interpreter->filters, node->graph),
			    &interpreter->lineage);
		filter = NULL;
	}
	if (!filter && interpreter->filters.count < MAX_OBJECTS)
		filter = outlet_allocate(outlet, &interpreter->filters, node->graph,
					 sizeof(*filter));
	if (filter && topology_add(&filter->topology, node))
		outlet->error = -ENOMEM;
}

static void object_forget(struct ffmpeg_interpreter *interpreter, const struct ffmpeg_call *call)
{
	struct codec *codec = table_remove(&interpreter->codecs, call->object);

	if (codec)
		codec_flush(codec, &interpreter->lineage, call);
	codec_free(codec, &interpreter->lineage);
	filter_free(table_remove(&interpreter->filters, call->object), &interpreter->lineage);
}

void ffmpeg_interpreter_take(struct ffmpeg_interpreter *interpreter, const struct ffmpeg_call *call)
{
	switch (call->function) {
	case FFMPEG_READ:
		if (call->result >= 0)
			take_packet(interpreter, call);
		break;
	case FFMPEG_FILTER_IN:
	case FFMPEG_FILTER_OUT:
	case FFMPEG_FILTER_RUN:
		take_filter_call(interpreter, call);
		break;
	case FFMPEG_EXAMINE:
		break;
	case FFMPEG_FREE:
		object_forget(interpreter, call);
		break;
	case FFMPEG_CONFIGURE:
		object_forget(interpreter, call);
		take_filter_call(interpreter, call);
		break;
	case FFMPEG_OPEN:
		object_forget(interpreter, call);
		take_codec_call(interpreter, call);
		break;
	default:
		if (call->media <= FFMPEG_AUDIO)
			take_codec_call(interpreter, call);
	}
}
