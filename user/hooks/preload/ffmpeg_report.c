// SPDX-License-Identifier: MIT
/*
 * Any thread may write any word here, relaxed. At worst an object is described twice, or the news
 * of a loss comes one record late.
 */
#include "hooks/preload/ffmpeg_report.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/table.h"
#include "base/util.h"
#include "hooks/preload/codec_threads.h"
#include "hooks/preload/address_cache.h"
#include "hooks/preload/hook.h"
#include "hooks/preload/runtimes/report.h"
#include "sdk/layout.h"
#include "sdk/producer.h"
#include "uapi/ffmpeg_pieces.h"

/* Copies nothing if @object is zero. Callers zero @to beforehand. */
static inline void *object_read(void *to, size_t size, unsigned long object, size_t offset)
{
	return object ? memcpy(to, (const char *)object + offset, size) : to;
}

static inline void text_read(char *to, size_t size, unsigned long text)
{
	size_t length = text ? strnlen((const char *)text, size - 1) : 0;

	object_read(to, length, text, 0);
	to[length] = '\0';
}

#define ffmpeg_field(type, object, offset) \
	(*(type *)object_read(&(type){ 0 }, sizeof(type), object, offset))
#define ffmpeg_bytes object_read
#define ffmpeg_text text_read

#include "uapi/ffmpeg_reader.h"

#define RTP_HEADER_SIZE 12

/* The objects that have been described, each with the recorder_mark() of that time. */
static struct address_cache described = ADDRESS_CACHE(512, 8);
static bool has_lost;

static HOOK_TLS struct {
	uint32_t epoch; /* the recorder for which @pid and @flags were set */
	uint32_t pid;
	uint8_t flags;
	/*
	 * The FFmpeg call that the thread is in. If it never returns, as after a longjmp(), these
	 * stay set until the next call.
	 */
	uint8_t function;
	bool calling;
} thread;

static bool piece_send(void *context, uint8_t kind, uint32_t label, struct ffmpeg_piece piece)
{
	return producer_emit(kind, label >> 16, (uint16_t)label, piece.id, piece.arg, piece.key);
}

static bool record_send(struct ffmpeg_head *head, size_t size)
{
	head->flags |= thread.flags;
	if (unlikely(load_relaxed(&has_lost))) {
		store_relaxed(&has_lost, false);
		head->flags |= FFMPEG_AFTER_LOSS;
	}
	if (ffmpeg_pieces_send(head, size, thread.pid, piece_send, NULL))
		return true;
	store_relaxed(&has_lost, true);
	return false;
}

/*
 * The mark differs for each recorder and in the child of a fork, so that objects are described to
 * each of them anew.
 */
static uintptr_t recorder_mark(void)
{
	return hash_u64(thread.epoch) | 1;
}

/* The inode of the pipe that @url names, or zero. Without a number, "pipe:" and "fd:" mean @fd. */
static uint32_t url_pipe(const char *url, int fd)
{
	const char *number = !strncmp(url, "pipe:", strlen("pipe:")) ? url + strlen("pipe:") :
			     !strcmp(url, "fd:")		     ? "" :
								       NULL;
	int saved_errno = errno;
	struct stat status;
	bool found;

	if (number)
		found = !fstat(*number ? (int)strtol(number, NULL, 10) : fd, &status);
	else
		found = !strstr(url, "://") && !stat(url, &status);
	errno = saved_errno;
	return found && S_ISFIFO(status.st_mode) ? (uint32_t)status.st_ino : 0;
}

/*
 * The last four bytes of a packet, by which a frame is recognized in its last RTP packet. RTP
 * leaves out a JPEG's end marker, so that is skipped.
 */
static uint32_t bytes_tail(const unsigned char *bytes, size_t size)
{
	uint32_t tail = 0;

	if (size >= 2 && bytes[size - 2] == 0xff && bytes[size - 1] == 0xd9)
		size -= 2;
	if (size >= sizeof(tail))
		memcpy(&tail, bytes + size - sizeof(tail), sizeof(tail));
	return tail;
}

static void call_add_tail(struct ffmpeg_call *call)
{
	if (call->item.data && call->head.media == FFMPEG_VIDEO && call->item.size <= INT32_MAX)
		call->tail = bytes_tail((const void *)(uintptr_t)call->item.data, call->item.size);
}

/* These two keep their large records off the stack of the usual call. */
static __attribute__((noinline)) bool name_send(const struct ffmpeg_report *report,
						const struct ffmpeg_arguments *arguments)
{
	struct ffmpeg_name name = { 0 };

	ffmpeg_read_name(report->layout, &name, report->function, arguments);
	if (ffmpeg_is_format_call(report->function))
		name.pipe = url_pipe(name.url, report->function <= FFMPEG_SEEK ? STDIN_FILENO :
										 STDOUT_FILENO);
	return record_send(&name.head, sizeof(name));
}

static __attribute__((noinline)) bool graph_send(const struct ffmpeg_layout *layout,
						 unsigned long graph)
{
	uint32_t count = ffmpeg_field(uint32_t, graph, layout->graph_filter_count);

	for (uint32_t index = 0; index < count; index++) {
		struct ffmpeg_node node = { 0 };
		unsigned long links[2];

		ffmpeg_read_node(layout, &node, graph, index, links);
		for (size_t i = 0; i < MIN(node.input_count, FFMPEG_MAX_PADS); i++)
			node.inputs[i] = ffmpeg_pointer(links[0], i * sizeof(void *));
		for (size_t i = 0; i < MIN(node.output_count, FFMPEG_MAX_PADS); i++)
			node.outputs[i] = ffmpeg_pointer(links[1], i * sizeof(void *));
		if (!record_send(&node.head, sizeof(node)))
			return false;
	}
	return true;
}

static void object_describe(const struct ffmpeg_report *report,
			    const struct ffmpeg_arguments *arguments, unsigned long graph)
{
	unsigned long object = graph ?: arguments->object;

	if (report->function == FFMPEG_OPEN_INPUT)
		name_send(report, arguments);
	else if (object && address_cache_get(&described, object) != recorder_mark() &&
		 (graph ? graph_send(report->layout, graph) : name_send(report, arguments)))
		address_cache_put(&described, object, recorder_mark());
}

static struct ffmpeg_arguments report_arguments(const struct ffmpeg_report *report)
{
	return (struct ffmpeg_arguments){ (unsigned long)report->object, report->item,
					  report->target };
}

static bool thread_reports(void)
{
	int saved_errno = errno;
	uint32_t epoch = preload_reports() ? producer_epoch() : 0;

	if (epoch && epoch != thread.epoch) {
		thread.epoch = epoch;
		thread.pid = getpid();
		thread.flags =
			ffmpeg_is_command(program_invocation_short_name) ? FFMPEG_IN_COMMAND : 0;
	}
	errno = saved_errno;
	return epoch;
}

static void worked_send(const void *codec, bool at_once)
{
	struct ffmpeg_worked worked = { .head = { .function = FFMPEG_WORKED,
						  .object = (uintptr_t)codec },
					.time = codec_threads_measure(codec, at_once) };

	if (worked.time)
		record_send(&worked.head, sizeof(worked));
}

/* A codec's threads are noted even while nobody records, since a recorder may come later. */
static void codec_enter(const struct ffmpeg_report *report)
{
	if (report->function == FFMPEG_FREE) {
		if (thread_reports())
			worked_send(report->object, true);
		codec_threads_forget(report->object);
	} else if (report->function == FFMPEG_OPEN_CODEC ||
		   (report->function >= FFMPEG_SEND_PACKET &&
		    report->function <= FFMPEG_RECEIVE_PACKET)) {
		codec_threads_enter(report->object);
	}
}

/* Have the recorder say why nothing is traced. With no @version, the callee is not FFmpeg's. */
static void version_refuse(int version)
{
	int saved_errno = errno;
	char text[16];

	if (version && preload_reports()) {
		snprintf(text, sizeof(text), "%d", version);
		runtime_refuse("libavcodec", text);
	}
	errno = saved_errno;
}

void ffmpeg_report_entry(struct ffmpeg_report *report, const struct ffmpeg_target *target)
{
	struct ffmpeg_arguments arguments = report_arguments(report);
	struct ffmpeg_call call = { .head.function = report->function };
	const struct ffmpeg_layout *layout = target->layout;

	if (!target->from_program || !report->object)
		return;
	if (!layout) {
		version_refuse(target->version);
		return;
	}
	codec_enter(report);
	if (!thread_reports())
		return;
	if (report->function == FFMPEG_ADD_OUTPUT_STREAM &&
	    !ffmpeg_pointer(arguments.object, layout->format_muxer))
		return;
	report->layout = layout;
	ffmpeg_read_entry(layout, &call, &arguments);
	report->has_item = call.item.data;
	if (ffmpeg_renews(report->function))
		address_cache_remove(&described, arguments.object);
	if (call.graph || ffmpeg_has_name(report->function))
		object_describe(report, &arguments, call.graph);
	if (ffmpeg_writes(report->function))
		call_add_tail(&call);
	if (ffmpeg_reports_return(report->function)) {
		thread.function = report->function;
		thread.calling = true;
	}
	record_send(&call.head, sizeof(call));
}

static __attribute__((noinline)) void written_send(const struct ffmpeg_layout *layout,
						   unsigned long format)
{
	struct ffmpeg_written written = { 0 };

	ffmpeg_read_written(layout, &written, format);
	record_send(&written.head, sizeof(written));
}

int ffmpeg_report_return(const struct ffmpeg_report *report, int result)
{
	struct ffmpeg_call call = { .head = { .function = report->function, .result = result } };
	struct ffmpeg_arguments arguments = report_arguments(report);

	codec_threads_leave(report->object);
	if (!report->layout || !ffmpeg_reports_return(report->function))
		return result;
	thread.calling = false;
	if (!thread_reports())
		return result;
	ffmpeg_read_return(report->layout, &call, &arguments);
	if (report->function == FFMPEG_READ)
		call_add_tail(&call);
	if ((report->function == FFMPEG_RECEIVE_FRAME ||
	     report->function == FFMPEG_RECEIVE_PACKET) &&
	    result != FFMPEG_AGAIN)
		worked_send(report->object, result == FFMPEG_END_OF_FILE);
	if (report->function == FFMPEG_OPEN_INPUT)
		address_cache_remove(&described, call.head.object);
	if (ffmpeg_interleaves(report->layout, report->function, arguments.object))
		written_send(report->layout, arguments.object);
	record_send(&call.head, sizeof(call));
	return result;
}

void ffmpeg_report_inner(enum ffmpeg_function function, const struct ffmpeg_target *target,
			 const void *packet)
{
	struct ffmpeg_arguments arguments = { .item = (unsigned long)packet };
	struct ffmpeg_call call = { .head.function = function };
	bool wanted = function == FFMPEG_KEEP_PACKET ? thread.function == FFMPEG_PROBE :
						       ffmpeg_writes(thread.function);

	if (!wanted || !thread.calling || target->from_program || !thread_reports())
		return;
	if (packet && target->layout)
		ffmpeg_read_entry(target->layout, &call, &arguments);
	record_send(&call.head, sizeof(call));
}

/* By RFC 3550 and 3551: version 2, the marker, and a payload type that is dynamic or of video. */
static bool ends_rtp_frame(const unsigned char *packet, ssize_t size)
{
	unsigned int type;

	if (size <= RTP_HEADER_SIZE || packet[0] >> 6 != 2 || !(packet[1] & 0x80))
		return false;
	type = packet[1] & 0x7f;
	return type >= 96 || (type >= 24 && type <= 34);
}

void ffmpeg_report_transfer(const void *data, ssize_t size)
{
	struct ffmpeg_call call = { .head.function = FFMPEG_RTP };
	const unsigned char *packet = data;
	uint32_t words[2]; /* the time stamp and the SSRC */

	if (!thread.calling || !ffmpeg_is_format_call(thread.function))
		return;
	/* Within RTSP's own connection, a '$', a channel and a length come first. */
	if (size > 4 && packet[0] == '$') {
		packet += 4;
		size -= 4;
	}
	if (!ends_rtp_frame(packet, size) || !thread_reports())
		return;
	memcpy(words, packet + 4, sizeof(words));
	call.head.object = (uint64_t)ntohl(words[1]) << 32 | ntohl(words[0]);
	call.tail = bytes_tail(packet, size);
	record_send(&call.head, sizeof(call));
}
