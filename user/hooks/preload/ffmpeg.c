// SPDX-License-Identifier: MIT
/*
 * The hooks on FFmpeg. They know its structures only by uapi/ffmpeg_layout.h, so one build serves
 * every version. A function that the process does not have fails with ENOSYS.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>

#include "hooks/preload/ffmpeg_report.h"
#include "hooks/preload/imports.h"

/* Finds the real function. Use it directly in the hook @name, since it needs its caller. */
#define TARGET(name, object) \
	ffmpeg_library_find((struct ffmpeg_symbol){ __COUNTER__, #name }, CALLER(), object)
#define CALL(name, target, missing, ...) \
	((target).function ? ((__typeof__(&hook_##name))(target).function)(__VA_ARGS__) : (missing))

/* The body of a hook whose first argument is @object. @what gives its struct ffmpeg_report. */
#define REPORTED(name, what, ...)                                                               \
	{                                                                                       \
		struct ffmpeg_target target = TARGET(name, object);                             \
		struct ffmpeg_report report = what;                                             \
                                                                                                \
		ffmpeg_report_entry(&report, &target);                                          \
		return ffmpeg_report_return(&report, CALL(name, target, -ENOSYS, __VA_ARGS__)); \
	}
#define WITH(function_, item_)   \
	((struct ffmpeg_report){ \
		.function = (function_), .object = object, .item = (uintptr_t)(item_) })
#define SEEK(index, time, flags)                          \
	((struct ffmpeg_report){ .function = FFMPEG_SEEK, \
				 .object = object,        \
				 .item = (index),         \
				 .target = ffmpeg_seek_target(time, flags) })

/* Functions that take an object, and a packet, a frame or options. */
#define ITEM_HOOK(name, function)                         \
	LIBRARY_HOOK(int, name, void *object, void *item) \
	REPORTED(name, WITH(function, item), object, item)
#define FLAGS_HOOK(name, function)                                   \
	LIBRARY_HOOK(int, name, void *object, void *item, int flags) \
	REPORTED(name, WITH(function, item), object, item, flags)
#define OBJECT_HOOK(name, function) \
	LIBRARY_HOOK(int, name, void *object) REPORTED(name, WITH(function, 0), object)

/* Functions that give nothing back, and are reported at their entry. */
#define VOID_HOOK(name, function, object_of_argument)               \
	LIBRARY_HOOK(void, name, void *argument)                    \
	{                                                           \
		void *object = object_of_argument;                  \
		struct ffmpeg_target target = TARGET(name, object); \
                                                                    \
		ffmpeg_report_entry(&WITH(function, 0), &target);   \
		CALL(name, target, (void)0, argument);              \
	}
#define FREE_HOOK(name) VOID_HOOK(name, FFMPEG_FREE, argument ? *(void **)argument : NULL)

ITEM_HOOK(avformat_find_stream_info, FFMPEG_PROBE)
ITEM_HOOK(av_read_frame, FFMPEG_READ)
ITEM_HOOK(avcodec_send_packet, FFMPEG_SEND_PACKET)
ITEM_HOOK(avcodec_receive_frame, FFMPEG_RECEIVE_FRAME)
FLAGS_HOOK(avcodec_receive_frame_flags, FFMPEG_RECEIVE_FRAME)
ITEM_HOOK(avcodec_send_frame, FFMPEG_SEND_FRAME)
ITEM_HOOK(avcodec_receive_packet, FFMPEG_RECEIVE_PACKET)
ITEM_HOOK(av_buffersrc_add_frame, FFMPEG_FILTER_IN)
ITEM_HOOK(av_buffersrc_write_frame, FFMPEG_FILTER_IN)
FLAGS_HOOK(av_buffersrc_add_frame_flags, FFMPEG_FILTER_IN)
ITEM_HOOK(av_buffersink_get_frame, FFMPEG_FILTER_OUT)
FLAGS_HOOK(av_buffersink_get_samples, FFMPEG_FILTER_OUT)
OBJECT_HOOK(avfilter_graph_request_oldest, FFMPEG_FILTER_RUN)
ITEM_HOOK(avformat_write_header, FFMPEG_WRITE_HEADER)
ITEM_HOOK(av_write_frame, FFMPEG_WRITE)
ITEM_HOOK(av_interleaved_write_frame, FFMPEG_WRITE_INTERLEAVED)
OBJECT_HOOK(av_write_trailer, FFMPEG_WRITE_TRAILER)
ITEM_HOOK(av_bsf_send_packet, FFMPEG_BITSTREAM_IN)
ITEM_HOOK(av_bsf_receive_packet, FFMPEG_BITSTREAM_OUT)
ITEM_HOOK(avfilter_graph_config, FFMPEG_CONFIGURE)
VOID_HOOK(avcodec_flush_buffers, FFMPEG_FLUSH, argument)
VOID_HOOK(avformat_free_context, FFMPEG_FREE, argument)
OBJECT_HOOK(avcodec_close, FFMPEG_FREE)
FREE_HOOK(avformat_close_input)
FREE_HOOK(avcodec_free_context)
FREE_HOOK(avfilter_graph_free)
FREE_HOOK(av_bsf_free)

LIBRARY_HOOK(int, avcodec_open2, void *object, const void *codec, void *options)
REPORTED(avcodec_open2, WITH(FFMPEG_OPEN_CODEC, 0), object, codec, options)

LIBRARY_HOOK(int, av_seek_frame, void *object, int index, int64_t time, int flags)
REPORTED(av_seek_frame, SEEK(index, time, flags), object, index, time, flags)

LIBRARY_HOOK(int, avformat_seek_file, void *object, int index, int64_t least, int64_t time,
	     int64_t most, int flags)
REPORTED(avformat_seek_file, SEEK(index, time, flags), object, index, least, time, most, flags)

/* Closing a source is reported like adding a NULL frame. The graph may do all its work then. */
LIBRARY_HOOK(int, av_buffersrc_close, void *object, int64_t pts, unsigned int flags)
REPORTED(av_buffersrc_close, WITH(FFMPEG_FILTER_IN, 0), object, pts, flags)

/* A frame that is only peeked at stays in the graph, and is counted when it is taken. */
LIBRARY_HOOK(int, av_buffersink_get_frame_flags, void *object, void *frame, int flags)
{
	struct ffmpeg_target target = TARGET(av_buffersink_get_frame_flags, object);
	struct ffmpeg_report report = WITH(FFMPEG_FILTER_OUT, frame);

	if (!(flags & FFMPEG_SINK_PEEK))
		ffmpeg_report_entry(&report, &target);
	return ffmpeg_report_return(&report, CALL(av_buffersink_get_frame_flags, target, -ENOSYS,
						  object, frame, flags));
}

LIBRARY_HOOK(int, avformat_open_input, void **object, const char *url, const void *format,
	     void *options)
{
	/*
	 * The copy of FFmpeg is found from an object whose first word points into it. There may be
	 * no context yet, but a format lies in its library too, so a pointer to @format will do.
	 */
	const void *locator = object && *object ? *object : format ? &format : NULL;
	struct ffmpeg_target target = TARGET(avformat_open_input, locator);
	struct ffmpeg_report report = WITH(FFMPEG_OPEN_INPUT, url);

	ffmpeg_report_entry(&report, &target);
	return ffmpeg_report_return(
		&report, CALL(avformat_open_input, target, -ENOSYS, object, url, format, options));
}

LIBRARY_HOOK(void *, avformat_new_stream, void *object, const void *codec)
{
	struct ffmpeg_target target = TARGET(avformat_new_stream, object);

	ffmpeg_report_entry(&WITH(FFMPEG_ADD_OUTPUT_STREAM, 0), &target);
	return CALL(avformat_new_stream, target, NULL, object, codec);
}

/* Up to FFmpeg 4, one call could send and receive. With no input it drains the codec. */
static int old_call_finish(const struct ffmpeg_target *target, const struct ffmpeg_report *sent,
			   struct ffmpeg_report received, int result, const int *got, bool drains)
{
	ffmpeg_report_return(sent, result);
	if (result < 0 || !sent->layout)
		return result;
	ffmpeg_report_entry(&received, target);
	ffmpeg_report_return(&received, *got ? 0 : drains ? FFMPEG_END_OF_FILE : FFMPEG_AGAIN);
	return result;
}

LIBRARY_HOOK(int, avcodec_decode_video2, void *object, void *frame, int *got, const void *packet)
{
	struct ffmpeg_target target = TARGET(avcodec_decode_video2, object);
	struct ffmpeg_report report = WITH(FFMPEG_SEND_PACKET, packet);
	int result;

	ffmpeg_report_entry(&report, &target);
	result = CALL(avcodec_decode_video2, target, -ENOSYS, object, frame, got, packet);
	return old_call_finish(&target, &report, WITH(FFMPEG_RECEIVE_FRAME, frame), result, got,
			       !report.has_item);
}

LIBRARY_HOOK(int, avcodec_encode_video2, void *object, void *packet, const void *frame, int *got)
{
	struct ffmpeg_target target = TARGET(avcodec_encode_video2, object);
	struct ffmpeg_report report = WITH(FFMPEG_SEND_FRAME, frame);
	int result;

	ffmpeg_report_entry(&report, &target);
	result = CALL(avcodec_encode_video2, target, -ENOSYS, object, packet, frame, got);
	return old_call_finish(&target, &report, WITH(FFMPEG_RECEIVE_PACKET, packet), result, got,
			       !report.has_item);
}

/*
 * From FFmpeg 4.4 to 8, avformat_find_stream_info() calls this to keep each packet for a later
 * read. The packet is the second of four arguments, or in FFmpeg 4 the third of five.
 */
LIBRARY_HOOK(int, avpriv_packet_list_put, void *list, void *second, void *third, void *fourth,
	     void *fifth)
{
	struct ffmpeg_target target = TARGET(avpriv_packet_list_put, NULL);

	ffmpeg_report_inner(FFMPEG_KEEP_PACKET, &target,
			    target.version == FFMPEG_OLDEST ? third : second);
	return CALL(avpriv_packet_list_put, target, -ENOSYS, list, second, third, fourth, fifth);
}

/* In the other versions the list is libavformat's own, and calls this for each packet. */
LIBRARY_HOOK(int, av_packet_make_refcounted, void *packet)
{
	struct ffmpeg_target target = TARGET(av_packet_make_refcounted, NULL);

	ffmpeg_report_inner(FFMPEG_KEEP_PACKET, &target, packet);
	return CALL(av_packet_make_refcounted, target, -ENOSYS, packet);
}

LIBRARY_HOOK(int, avpriv_open, const char *path, int flags, ...)
{
	struct ffmpeg_target target = TARGET(avpriv_open, NULL);
	unsigned int mode;
	va_list rest;

	va_start(rest, flags);
	mode = flags & O_CREAT ? va_arg(rest, unsigned int) : 0;
	va_end(rest);
	ffmpeg_report_inner(FFMPEG_OPEN_FILE, &target, NULL);
	return CALL(avpriv_open, target, (errno = ENOSYS, -1), path, flags, mode);
}

_Static_assert(__COUNTER__ <= FFMPEG_MAX_HOOKS, "each hook has a number");
