// SPDX-License-Identifier: MIT
#include "source/bpf/ffmpeg_hooks.h"

#include "base/util.h"

/* Not every version has every function. */
#define CALL(function, program)                                      \
	{                                                            \
		function, program, .returns = true, .optional = true \
	}
#define ENTRY(function, program)                    \
	{                                           \
		function, program, .optional = true \
	}

static const struct hook codec_hooks[] = {
	CALL("avcodec_receive_frame", "on_receive_frame"),
	CALL("avcodec_receive_frame_flags", "on_receive_frame"),
	CALL("avcodec_receive_packet", "on_receive_packet"),
	CALL("avcodec_send_packet", "on_send_packet"),
	CALL("avcodec_send_frame", "on_send_frame"),
	ENTRY("avcodec_flush_buffers", "on_flush"),
	ENTRY("avcodec_free_context", "on_free"),
	ENTRY("avcodec_open2", "on_open"),
};

static const struct hook format_hooks[] = {
	CALL("av_read_frame", "on_read"),
	CALL("avformat_find_stream_info", "on_examine"),
};

static const struct hook filter_hooks[] = {
	CALL("av_buffersink_get_frame", "on_filter_out"),
	CALL("av_buffersink_get_samples", "on_filter_out"),
	CALL("av_buffersink_get_frame_flags", "on_filter_out_flags"),
	CALL("av_buffersrc_add_frame", "on_filter_in"),
	CALL("av_buffersrc_add_frame_flags", "on_filter_in"),
	CALL("av_buffersrc_write_frame", "on_filter_in"),
	CALL("av_buffersrc_close", "on_filter_close"),
	ENTRY("avfilter_graph_config", "on_configure"),
	CALL("avfilter_graph_request_oldest", "on_filter_run"),
	ENTRY("avfilter_graph_free", "on_free"),
};

int ffmpeg_hooks_attach(struct hooks *hooks, const struct symbols *symbols, enum library library)
{
	if (library == CODEC)
		return hooks_attach(hooks, symbols, codec_hooks, ARRAY_SIZE(codec_hooks));
	if (library == FORMAT)
		return hooks_attach(hooks, symbols, format_hooks, ARRAY_SIZE(format_hooks));
	return hooks_attach(hooks, symbols, filter_hooks, ARRAY_SIZE(filter_hooks));
}
