// SPDX-License-Identifier: MIT
#include "source/bpf/ffmpeg_hooks.h"

#include "base/util.h"
#include "uapi/ffmpeg_layout.h"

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
	ENTRY("avcodec_close", "on_free_object"),
	ENTRY("avcodec_open2", "on_open_codec"),
};

static const struct hook format_hooks[] = {
	CALL("av_read_frame", "on_read"),
	CALL("avformat_open_input", "on_open_input"),
	CALL("avformat_find_stream_info", "on_probe"),
	CALL("av_seek_frame", "on_seek_frame"),
	CALL("avformat_seek_file", "on_seek_file"),
	CALL("avformat_write_header", "on_write_header"),
	CALL("av_write_frame", "on_write"),
	CALL("av_interleaved_write_frame", "on_write_interleaved"),
	CALL("av_write_trailer", "on_write_trailer"),
	ENTRY("avformat_new_stream", "on_new_stream"),
	ENTRY("avformat_free_context", "on_free_object"),
	ENTRY("avformat_close_input", "on_free"),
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

static const struct hook util_hooks[] = {
	ENTRY("avpriv_open", "on_open_file"),
};

/*
 * Hook the function with which this version keeps a packet for later, while it analyses an input.
 */
static int keeping_attach(struct hooks *hooks, const struct symbols *symbols, int version)
{
	struct hook hook = ENTRY("avpriv_packet_list_put",
				 version == FFMPEG_OLDEST ? "on_old_list_put" : "on_list_put");

	if (symbols_find(symbols, hook.function) < 0)
		hook = (struct hook)ENTRY("av_packet_make_refcounted", "on_make_refcounted");
	return hooks_attach(hooks, symbols, &hook, 1);
}

int ffmpeg_hooks_attach(struct hooks *hooks, const struct symbols *symbols, enum library library,
			int version)
{
	if (library == CODEC)
		return hooks_attach(hooks, symbols, codec_hooks, ARRAY_SIZE(codec_hooks)) ?:
			       keeping_attach(hooks, symbols, version);
	if (library == FORMAT)
		return hooks_attach(hooks, symbols, format_hooks, ARRAY_SIZE(format_hooks));
	if (library == FILTER)
		return hooks_attach(hooks, symbols, filter_hooks, ARRAY_SIZE(filter_hooks));
	return hooks_attach(hooks, symbols, util_hooks, ARRAY_SIZE(util_hooks));
}
