/* SPDX-License-Identifier: MIT */
/* For made-up GStreamer records: an element of each kind that the interpreter tells apart. */
#ifndef SELFTESTS_RECORD_GST_KINDS_H
#define SELFTESTS_RECORD_GST_KINDS_H

#include "base/util.h"
#include "interpret/gst/interpreter.h"
#include "uapi/gst_record.h"

#define KIND(factory_, class_, sinks, traits_)                                    \
	{                                                                         \
		.factory = "" factory_, .class = "" class_, .sink_pads = (sinks), \
		.source_pads = 1, .traits = (traits_)                             \
	}

static const struct gst_element_info gst_kinds[] = {
	KIND("pipeline", "Generic/Bin", 0, 0),
	KIND("rtspsrc", "Source/Network", 0, GST_TRAIT_SOURCE),
	KIND("queue", "Generic", 1, GST_TRAIT_TAKES_ANY | GST_TRAIT_TASK),
	KIND("multiqueue", "Generic", 2,
	     GST_TRAIT_TAKES_ANY | GST_TRAIT_TASK | GST_TRAIT_MANY_SINKS),
	KIND("tee", "Generic", 1, GST_TRAIT_TAKES_ANY | GST_TRAIT_MANY_SOURCES),
	KIND("rtpjitterbuffer", "Filter/Network/RTP", 1, GST_TRAIT_TASK),
	KIND("rtpsession", "Filter/Network/RTP", 1, 0),
	KIND("rtph264depay", "Codec/Depayloader/Network/RTP", 1, 0),
	KIND("rtph264pay", "Codec/Payloader/Network/RTP", 1, 0),
	KIND("videorate", "Filter/Effect/Video", 1, 0),
	KIND("avdec_h264", "Codec/Decoder/Video", 1, 0),
	KIND("x264enc", "Codec/Encoder/Video", 1, 0),
	KIND("h264parse", "Codec/Parser/Video", 1, 0),
	KIND("qtdemux", "Codec/Demuxer", 1, GST_TRAIT_MANY_SOURCES),
	KIND("mp4mux", "Codec/Muxer", 2, GST_TRAIT_MANY_SINKS),
	KIND("compositor", "Filter/Editor/Video/Compositor", 2, GST_TRAIT_MANY_SINKS),
	KIND("audiomixer", "Generic/Audio", 2, GST_TRAIT_MANY_SINKS),
	KIND("batcher", "Generic", 2, GST_TRAIT_MANY_SINKS),
	KIND("splitter", "Generic", 1, GST_TRAIT_MANY_SOURCES),
	KIND("filesrc", "Source/File", 0, GST_TRAIT_SOURCE | GST_TRAIT_NO_UNLOCK),
	KIND("udpsrc", "Source/Network", 0, GST_TRAIT_SOURCE),
	KIND("appsrc", "Generic/Source", 0, GST_TRAIT_SOURCE | GST_TRAIT_LEAKY),
	KIND("appsink", "Generic/Sink", 1, GST_TRAIT_SINK),
	KIND("fakesink", "Sink", 1, GST_TRAIT_SINK),
};

static inline void send_description(struct gst_interpreter *interpreter,
				    const union gst_description *description, struct event record)
{
	for (size_t i = 0; i < ARRAY_SIZE(description->chunks); i++)
		gst_interpreter_write(interpreter,
				      &(struct event){ .time = record.time,
						       .key = description->chunks[i].key,
						       .arg = description->chunks[i].arg,
						       .stage = i,
						       .stream = description->chunks[i].id,
						       .thread = record.thread,
						       .kind = GST_RECORD_CHUNK },
				      1);
	gst_interpreter_write(interpreter, &record, 1);
}

#endif
