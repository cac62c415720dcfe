/* SPDX-License-Identifier: MIT */
/* Keeps the FFmpeg objects of one process, and hands each record to the object that it is about. */
#ifndef INTERPRET_FFMPEG_PROCESS_H
#define INTERPRET_FFMPEG_PROCESS_H

#include "interpret/ffmpeg/calling_thread.h"

struct ffmpeg_process {
	struct context context;
	struct table demuxers, codecs, graphs, bitstream_filters, muxers; /* by address */
	struct table threads; /* by id; the interpreter owns them */
	int64_t last_time; /* of its latest record */
	bool hooked; /* it has the preloaded hooks, so that uprobes would only repeat them */
};

void ffmpeg_process_init(struct ffmpeg_process *process, struct ffmpeg_shared *shared);

/* Take the record that @thread has put together. */
void ffmpeg_process_take(struct ffmpeg_process *process, struct calling_thread *thread,
			 int64_t time);

/* The stage that @thread is working in, or EVENT_QUEUE_NO_STAGE. */
uint32_t ffmpeg_process_stage(struct ffmpeg_process *process, struct calling_thread *thread);

/* The call of @thread is taking long and may never return, so open a placeholder frame for it. */
void ffmpeg_process_show_call(struct ffmpeg_process *process, struct calling_thread *thread);

/* Records were lost before @time. */
void ffmpeg_process_lose(struct ffmpeg_process *process, int64_t time);

/* The process or the recording has ended. Its threads are left with no process. */
void ffmpeg_process_release(struct ffmpeg_process *process, int64_t time);

#endif
