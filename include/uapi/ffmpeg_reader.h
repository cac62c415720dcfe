/* SPDX-License-Identifier: MIT */
/*
 * Fills records from FFmpeg's structures, for the hooks and for the uprobes alike. Whoever includes
 * this defines three macros first, each of which gives zeroes where @object is zero:
 *
 *	ffmpeg_field(type, object, offset)		a member's value
 *	ffmpeg_bytes(to, size, object, offset)		a copy of @size bytes
 *	ffmpeg_text(to, size, object)			a string, cut to @size with its terminator
 *
 * Only what the call itself is about to read, or has just written, is read.
 */
#ifndef UAPI_FFMPEG_READER_H
#define UAPI_FFMPEG_READER_H

#include "uapi/ffmpeg_layout.h"

#define FFMPEG_READER static inline __attribute__((always_inline))
#define FFMPEG_LAYOUT const volatile struct ffmpeg_layout

#define ffmpeg_pointer(object, offset) ffmpeg_field(unsigned long, object, offset)

/* What a hook or a probe takes from a call's arguments. */
struct ffmpeg_arguments {
	unsigned long object; /* for FFMPEG_OPEN_INPUT, where its address will be put */
	unsigned long item; /* the packet, the frame or the URL; for a seek, the stream's index */
	__s64 target; /* of a seek */
};

FFMPEG_READER __u8 ffmpeg_media(__u32 type)
{
	return type <= FFMPEG_AUDIO ? type : FFMPEG_OTHER_MEDIA;
}

FFMPEG_READER bool ffmpeg_is_format_call(unsigned int function)
{
	return function <= FFMPEG_SEEK ||
	       (function >= FFMPEG_WRITE_HEADER && function <= FFMPEG_WRITE_TRAILER);
}

FFMPEG_READER bool ffmpeg_is_codec_call(unsigned int function)
{
	return function >= FFMPEG_SEND_PACKET && function <= FFMPEG_RECEIVE_PACKET;
}

FFMPEG_READER unsigned long ffmpeg_stream(FFMPEG_LAYOUT *layout, unsigned long format, __u32 index)
{
	if (index >= ffmpeg_field(__u32, format, layout->format_stream_count))
		return 0;
	return ffmpeg_pointer(ffmpeg_pointer(format, layout->format_streams),
			      index * sizeof(unsigned long));
}

FFMPEG_READER __u8 ffmpeg_stream_media(FFMPEG_LAYOUT *layout, unsigned long stream)
{
	unsigned long parameters = ffmpeg_pointer(stream, layout->stream_parameters);

	return parameters ? ffmpeg_media(ffmpeg_field(__u32, parameters, 0)) : FFMPEG_OTHER_MEDIA;
}

FFMPEG_READER void ffmpeg_read_packet(FFMPEG_LAYOUT *layout, struct ffmpeg_item *item,
				      unsigned long packet)
{
	item->data = ffmpeg_pointer(packet, layout->packet_data);
	item->pts = ffmpeg_field(__s64, packet, layout->packet_pts);
	item->size = ffmpeg_field(__u32, packet, layout->packet_size);
	item->stream_index = ffmpeg_field(__u32, packet, layout->packet_stream_index);
	item->marks = ffmpeg_field(__u32, packet, layout->packet_flags) &
		      (FFMPEG_KEY | FFMPEG_CORRUPT | FFMPEG_DISCARD);
}

/* Most hardware formats keep their handle in data[3]. */
FFMPEG_READER void ffmpeg_read_frame(FFMPEG_LAYOUT *layout, struct ffmpeg_call *call,
				     unsigned long frame)
{
	struct ffmpeg_item *item = &call->item;

	item->data = ffmpeg_pointer(frame, layout->frame_surface) ?: ffmpeg_pointer(frame, 0);
	item->pts = ffmpeg_field(__s64, frame, layout->frame_pts);
	item->best_effort = ffmpeg_field(__s64, frame, layout->frame_best_effort);
	item->tag = ffmpeg_pointer(ffmpeg_pointer(frame, layout->frame_opaque_ref), 0);
	if (layout->frame_packet_size)
		item->size = ffmpeg_field(__u32, frame, layout->frame_packet_size);
	call->head.media =
		ffmpeg_field(__u32, frame, layout->frame_width) ? FFMPEG_VIDEO : FFMPEG_AUDIO;
}

FFMPEG_READER void ffmpeg_read_target(FFMPEG_LAYOUT *layout, struct ffmpeg_item *item,
				      const struct ffmpeg_arguments *arguments)
{
	unsigned long stream = ffmpeg_stream(layout, arguments->object, arguments->item);

	item->pts = arguments->target;
	item->time_base[0] = 1;
	item->time_base[1] = FFMPEG_TIME_BASE;
	if (stream)
		ffmpeg_bytes(item->time_base, sizeof(item->time_base), stream,
			     layout->stream_time_base);
}

/*
 * @call must have its function set, and be otherwise zeroed. A packet or frame that is passed in is
 * read now, since the function may take it over and clear it.
 */
FFMPEG_READER void ffmpeg_read_entry(FFMPEG_LAYOUT *layout, struct ffmpeg_call *call,
				     const struct ffmpeg_arguments *arguments)
{
	unsigned long object = arguments->object, item = arguments->item;
	unsigned int function = call->head.function;

	call->head.object = object;
	if (function == FFMPEG_FILTER_IN || function == FFMPEG_FILTER_OUT)
		call->graph = ffmpeg_pointer(object, layout->filter_graph);
	else if (function == FFMPEG_FILTER_RUN)
		call->graph = object;

	if (function == FFMPEG_SEEK)
		ffmpeg_read_target(layout, &call->item, arguments);
	else if (item && (function == FFMPEG_SEND_FRAME || function == FFMPEG_FILTER_IN))
		ffmpeg_read_frame(layout, call, item);
	else if (item && (ffmpeg_takes_item(function) || function == FFMPEG_KEEP_PACKET))
		ffmpeg_read_packet(layout, &call->item, item);

	if (ffmpeg_is_codec_call(function))
		call->head.media = ffmpeg_media(ffmpeg_field(__u32, object, layout->codec_type));
	if (function == FFMPEG_SEND_PACKET &&
	    ffmpeg_field(__s32, object, layout->codec_skip_frame) > 0)
		call->item.marks |= FFMPEG_SKIPPING;
	if (ffmpeg_writes(function))
		call->head.media = ffmpeg_stream_media(
			layout, ffmpeg_stream(layout, object, call->item.stream_index));
}

/* @call has its function and its result, and is otherwise zeroed. */
FFMPEG_READER void ffmpeg_read_return(FFMPEG_LAYOUT *layout, struct ffmpeg_call *call,
				      const struct ffmpeg_arguments *arguments)
{
	unsigned long object = arguments->object, stream;
	unsigned int function = call->head.function;
	struct ffmpeg_item *item = &call->item;

	call->head.flags = FFMPEG_RETURN;
	call->head.object = function == FFMPEG_OPEN_INPUT ? ffmpeg_pointer(object, 0) : object;
	if (call->head.result < 0)
		return;
	if (function == FFMPEG_RECEIVE_FRAME || function == FFMPEG_FILTER_OUT)
		ffmpeg_read_frame(layout, call, arguments->item);
	if (function == FFMPEG_READ || function == FFMPEG_RECEIVE_PACKET ||
	    function == FFMPEG_BITSTREAM_OUT)
		ffmpeg_read_packet(layout, item, arguments->item);
	if (function == FFMPEG_FILTER_OUT)
		call->graph = ffmpeg_pointer(object, layout->filter_graph);
	if (function == FFMPEG_RECEIVE_PACKET)
		call->head.media = ffmpeg_media(ffmpeg_field(__u32, object, layout->codec_type));
	if (function != FFMPEG_READ)
		return;
	stream = ffmpeg_stream(layout, object, item->stream_index);
	call->head.media = ffmpeg_stream_media(layout, stream);
	ffmpeg_bytes(item->time_base, sizeof(item->time_base), stream, layout->stream_time_base);
	ffmpeg_bytes(item->frame_rate, sizeof(item->frame_rate), stream, layout->stream_frame_rate);
}

/* Whether an FFMPEG_NAME record is sent for the object that @function is called on. */
FFMPEG_READER bool ffmpeg_has_name(unsigned int function)
{
	return ffmpeg_is_format_call(function) || ffmpeg_is_codec_call(function);
}

FFMPEG_READER __u16 ffmpeg_first_video(FFMPEG_LAYOUT *layout, unsigned long format)
{
	for (__u32 i = 0; i < FFMPEG_MAX_COUNTED; i++)
		if (ffmpeg_stream_media(layout, ffmpeg_stream(layout, format, i)) == FFMPEG_VIDEO)
			return i;
	return 0;
}

FFMPEG_READER void ffmpeg_read_name(FFMPEG_LAYOUT *layout, struct ffmpeg_name *name,
				    unsigned int function, const struct ffmpeg_arguments *arguments)
{
	unsigned long object = arguments->object, kind = 0, url = 0, io = 0;

	if (function == FFMPEG_OPEN_INPUT) {
		url = arguments->item;
	} else if (ffmpeg_is_codec_call(function)) {
		kind = ffmpeg_pointer(object, layout->codec_kind);
	} else {
		kind = ffmpeg_pointer(object, layout->format_demuxer) ?:
			       ffmpeg_pointer(object, layout->format_muxer);
		url = ffmpeg_pointer(object, layout->format_url);
		/* A muxer that opens its own files leaves this dangling between them. */
		io = function <= FFMPEG_SEEK ? ffmpeg_pointer(object, layout->format_io) : 0;
	}
	name->head = (struct ffmpeg_head){ .function = FFMPEG_NAME,
					   .result = (__s32)function,
					   .object = object };
	name->seekable = ffmpeg_field(__u32, io, layout->io_seekable);
	name->first_video =
		kind && function <= FFMPEG_SEEK ? ffmpeg_first_video(layout, object) : 0;
	ffmpeg_text(name->kind, sizeof(name->kind), ffmpeg_pointer(kind, 0));
	ffmpeg_text(name->url, sizeof(name->url), url);
}

FFMPEG_READER bool ffmpeg_is_setpts(const char *name)
{
	return name[0] == 's' && name[1] == 'e' && name[2] == 't' && name[3] == 'p' &&
	       name[4] == 't' && name[5] == 's' && !name[6];
}

/*
 * Describes filter number @index of @graph. The caller copies the filter's links: @links gets the
 * addresses of the arrays of inputs and outputs. The expression of setpts is not public: it follows
 * the class at the start of the filter's private structure.
 */
FFMPEG_READER void ffmpeg_read_node(FFMPEG_LAYOUT *layout, struct ffmpeg_node *node,
				    unsigned long graph, __u32 index, unsigned long links[2])
{
	unsigned long filters = ffmpeg_pointer(graph, layout->graph_filters), link, own = 0;
	unsigned long filter = ffmpeg_pointer(filters, index * sizeof(unsigned long));

	links[0] = ffmpeg_pointer(filter, layout->filter_inputs);
	links[1] = ffmpeg_pointer(filter, layout->filter_outputs);
	node->graph = graph;
	node->index = index;
	node->count = ffmpeg_field(__u32, graph, layout->graph_filter_count);
	node->input_count = ffmpeg_field(__u32, filter, layout->filter_input_count);
	node->output_count = ffmpeg_field(__u32, filter, layout->filter_output_count);
	link = ffmpeg_pointer(node->output_count ? links[1] : node->input_count ? links[0] : 0, 0);
	node->head = (struct ffmpeg_head){
		.function = FFMPEG_NODE,
		.media = ffmpeg_media(ffmpeg_field(__u32, link, layout->link_media)),
		.object = filter,
	};
	ffmpeg_bytes(node->time_base, sizeof(node->time_base), link, layout->link_time_base);
	ffmpeg_text(node->name, sizeof(node->name),
		    ffmpeg_pointer(ffmpeg_pointer(filter, layout->filter_kind), 0));
	if (ffmpeg_is_setpts(node->name))
		own = ffmpeg_pointer(filter, layout->filter_private);
	ffmpeg_text(node->expression, sizeof(node->expression),
		    ffmpeg_pointer(own, sizeof(unsigned long)));
}

/* Whether the return of this call has an FFMPEG_WRITTEN ahead of it. */
FFMPEG_READER bool ffmpeg_interleaves(FFMPEG_LAYOUT *layout, unsigned int function,
				      unsigned long format)
{
	return function == FFMPEG_WRITE_INTERLEAVED &&
	       ffmpeg_field(__u32, format, layout->format_stream_count) > 1;
}

FFMPEG_READER void ffmpeg_read_written(FFMPEG_LAYOUT *layout, struct ffmpeg_written *written,
				       unsigned long format)
{
	unsigned long streams = ffmpeg_pointer(format, layout->format_streams);
	__u32 count = ffmpeg_field(__u32, format, layout->format_stream_count);

	written->head = (struct ffmpeg_head){ .function = FFMPEG_WRITTEN,
					      .result = (__s32)count,
					      .object = format };
	for (__u32 i = 0; i < FFMPEG_MAX_COUNTED && i < count; i++)
		written->counts[i] = (__u32)ffmpeg_field(
			__s64, ffmpeg_pointer(streams, i * sizeof(unsigned long)),
			layout->stream_written);
}

#endif
