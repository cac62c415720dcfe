/* SPDX-License-Identifier: MIT */
/* What the parts of the interpreter of runtimes share. */
#ifndef INTERPRET_RUNTIME_STATE_H
#define INTERPRET_RUNTIME_STATE_H

#include "base/list.h"
#include "interpret/frame_round.h"
#include "interpret/framework.h"
#include "interpret/inner_time.h"
#include "model/event_queue.h"
#include "uapi/runtime_record.h"

#define RUNTIME_FRAMEWORKS 2
#define RUNTIME_MAX_CALLS 32
#define RUNTIME_MAX_MARKS 8

struct runtime_frame {
	struct staged_frame at;
	/* The previous stage plus one, to declare an edge from it at the begin; or zero. */
	uint32_t from;
	uint8_t queues; /* how many queues it has passed */
};

/* A camera or a file. */
struct runtime_source {
	uint64_t object;
	char *name; /* or NULL */
	unsigned int number; /* among those of its process */
	struct runtime_frame latest; /* its stream is valid once @has_stream is set */
	bool has_stream;
	bool fed; /* its frames come from a framework's stages */
	bool ended;
	int64_t work; /* of the calls since its latest frame */
	int64_t arrival; /* when the frame that is being captured arrived, or zero */
	int64_t described_at;
	uint32_t rate;
	uint32_t next_sequence;
	bool live;
};

struct runtime_process {
	uint32_t id;
	uint16_t opening;
	struct table sources; /* by object */
	struct table streams; /* the streams that it has made frames of, each as its id plus one */
	struct list requests; /* oldest first */
	size_t request_count;
};

/* A call that a thread is in. */
struct thread_call {
	uint64_t key;
	int64_t begin;
	int64_t framework_time; /* the thread's @note.framework_time at @begin */
	struct runtime_frame frame; /* with the call's own stage */
	uint32_t stage; /* where the thread's waits belong, or EVENT_QUEUE_NO_STAGE */
	uint8_t role;
	bool counts; /* it is inside no other call for the same kind of stage */
	bool shown; /* for a long capture: @frame is a placeholder that has begun */
	bool encloses; /* a capture has given a frame during it */
};

struct runtime_thread {
	struct thread_note note; /* first, since the frameworks find it in the same table */
	uint32_t id;
	struct runtime_process *process; /* NULL if it has only marked stages so far */
	int64_t last_time;
	char *name; /* the name of the next source, while its parts are arriving */

	struct thread_call calls[RUNTIME_MAX_CALLS];
	size_t depth;
	size_t excess; /* how many more calls it is in than fit in @calls */
	/* The frames that it has begun in stages that the program marks, the innermost last. */
	struct mark {
		struct staged_frame frame;
		int64_t begin;
	} marks[RUNTIME_MAX_MARKS];
	size_t mark_count;

	/* The latest request whose completion it has reported. */
	uint32_t completed_stage;
	int64_t completed_at;

	struct runtime_frame program; /* the frame that it has in the stage `program` */
	struct inner_time inner;
	struct frame_round round;
	int64_t deducted; /* how much of @note.framework_time has been subtracted from `program` */

	/*
	 * A frame that the thread neither captured nor dequeued, but that other evidence shows it
	 * working on, such as reading the frame's memory. Unless @lasting is set, this holds for
	 * only one call of each stage, which @visited lists, since the next frame may come with no
	 * evidence.
	 */
	struct runtime_frame borrowed;
	int64_t borrowed_at;
	uint32_t visited[RUNTIME_MAX_MARKS];
	size_t visited_count;
	bool lasting;
};

enum submission_mode {
	SUBMISSIONS_UNKNOWN,
	SUBMISSIONS_AWAITED, /* the program waits for them in a call that is traced */
	SUBMISSIONS_ALONE,
};

struct runtime_stage {
	uint32_t thread, stream; /* of its latest frame */
	uint8_t submissions; /* enum submission_mode */
	bool handed_on; /* the program marks it, and its frames end on another thread */
};

struct runtime_state {
	struct event_queue event_queue;
	struct framework frameworks[RUNTIME_FRAMEWORKS];
	int64_t now;
	struct table threads, processes; /* by id */
	struct table next_keys; /* by stream */
	struct table stages; /* struct runtime_stage */
	struct frame_tokens *tokens;
	/* The frames that wait in the program's queues, oldest first: see queue.h. */
	struct list queued, queued_begun;
	int64_t spare_key, link_token;
	uint16_t openings;
};

#endif
