/* SPDX-License-Identifier: MIT */
/*
 * A thread that calls FFmpeg: the call that it is in, and the frame that it last got from a
 * decoder. The time that it spends on that frame, outside other stages, is the stage "program".
 */
#ifndef INTERPRET_FFMPEG_CALLING_THREAD_H
#define INTERPRET_FFMPEG_CALLING_THREAD_H

#include "interpret/ffmpeg/stage_row.h"
#include "interpret/frame_round.h"
#include "interpret/inner_time.h"

struct calling_thread {
	uint32_t id;
	struct ffmpeg_process *process; /* that of its latest record */
	int64_t last_time;
	struct calling_thread *next_idle;

	/* The record whose pieces are coming in. */
	union ffmpeg_record record;
	unsigned int pieces;
	size_t filled; /* the bytes of @record from this offset on are zero */

	bool calling;
	struct call call;
	/*
	 * A call that takes long is shown as an open placeholder frame, in case it never returns.
	 */
	struct stage_row *placeholder_row;
	struct frame_identity placeholder;
	bool shown; /* the call has already been considered for a placeholder */

	struct stage_row *program_row; /* NULL unless it has a frame */
	struct origin frame;
	struct inner_time inner;
	struct frame_round round;
	bool takes_turns; /* its process has several inputs, and its last two frames were of two */
};

/* Show the thread's unfinished call as an open frame in @row, until calling_thread_settle(). */
void calling_thread_show(struct calling_thread *thread, struct stage_row *row);

/*
 * The thread's call is over, or is no longer followed. If calling_thread_show() opened a frame for
 * it, close that frame with an event of @kind.
 */
void calling_thread_settle(struct calling_thread *thread, uint8_t kind, int64_t time);

/* At the end of @call, a decoder has given the thread the frame of @origin. Begin it in @row. */
void calling_thread_take(struct calling_thread *thread, struct stage_row *row,
			 const struct origin *origin, const struct call *call);

/*
 * The thread is done with its frame, if it has one. @kind is the event to report: EVENT_END if the
 * frame completed, or another kind if it did not.
 */
void calling_thread_put(struct calling_thread *thread, uint8_t kind, int64_t time);

/* The thread asks for another frame, and so is done with the one that it has, or sets it aside. */
void calling_thread_ask(struct calling_thread *thread, int64_t time);

/*
 * @event begins or ends a stage from another source while the thread has a frame. Subtract that
 * time from the stage "program".
 */
void calling_thread_see(struct calling_thread *thread, const struct event *event);

#endif
