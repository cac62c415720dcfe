/* SPDX-License-Identifier: MIT */
/*
 * The event: what every source yields, the dump stores and the profile reads.
 * The numbers of the kinds, flags and domains are part of the dump format.
 */
#ifndef MODEL_EVENT_H
#define MODEL_EVENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "uapi/wait_reason.h"

/* Times and lengths lie within plus or minus this, so that a sum or difference cannot overflow. */
#define EVENT_TIME_LIMIT (1LL << 61)

/* The deepest reordering that H.264 and H.265 allow. */
#define EVENT_MAX_REORDERING 16

/* Each kind names the members of struct event that it uses, beside the time and the thread. */
enum event_kind {
	/* These four are about the frame @key of @stream in @stage. */
	EVENT_BEGIN = 0,
	/*
	 * On a STAGE_OWN_TIME stage, @work is the time that the stage worked for this frame. On
	 * another, with EVENT_WAITED, @waited is the part of the frame's time that was no work.
	 */
	EVENT_END = 1,
	/* @cause is an enum drop_cause. */
	EVENT_DROP = 2,
	/* A begin and its end in one: @time is the end, and @length is not negative. */
	EVENT_SPAN = 3,
	/*
	 * One opening of a stream is over, in the stages of @origin. Its open frames are dropped,
	 * or with @stopped, as at a program's exit, stay ongoing. No stage.
	 */
	EVENT_CLOSE = 4,
	/*
	 * @lost events, which is zero if nobody knows how many, were lost in @domain of @origin
	 * between @time and @until. No stage.
	 */
	EVENT_GAP = 5,
	/* An open frame was no frame after all, such as a flushed one. It counts nowhere. */
	EVENT_WITHDRAW = 6,
	/* The source lost track of an open frame, which becomes unknown. */
	EVENT_ABANDON = 7,
	/* A STAGE_OWN_TIME stage did @work that no end accounts for. */
	EVENT_WORK = 8,
	/* A STAGE_GAUGE has @value. No stream. */
	EVENT_GAUGE = 9,
	/*
	 * One or more open frames, and directly after them the job that they submitted, with the
	 * stage that it will enter first. The job's @thread is the submitter, and it has a @queue.
	 */
	EVENT_LINK_FROM = 10,
	EVENT_LINK_TO = 11,
	/*
	 * @thread got a CPU, after it was blocked for @blocked ns and then ready to run for
	 * @cpu_wait ns. A thread's first such event says since when the thread is watched. No stage
	 * and no stream.
	 */
	EVENT_AWAY = 12,
	/*
	 * Evidence that one frame was made from another. The parent is sent from the stage that it
	 * leaves, and the child is received at the stage that it enters. A receive belongs to the
	 * latest send with an equal @token, and may have none. The send and the receive may each be
	 * reported some time after the frame was in the stage. A child of several frames is
	 * received once for each.
	 */
	EVENT_SEND = 13,
	EVENT_RECEIVE = 14,
	/* An open frame was inside when its stage was stopped. It stays ongoing, and never ends. */
	EVENT_STOP = 15,
	/* @stage expects frames of @stream, which has a row there even if none ever comes. */
	EVENT_OPEN = 16,
	/* @packets of @stream were lost, or were of no use to @stage, for @cause. */
	EVENT_PACKET_LOSS = 17,
	/*
	 * @thread waited for @length, until @time, for @reason. @waker ended the wait or held the
	 * lock, and is zero if that is not known. If @spread is not zero, the event is the sum of
	 * several waits within the last @spread ns before @time. No stream, and a stage only with
	 * EVENT_PLACED.
	 */
	EVENT_WAIT = 18,
	/*
	 * In the @period_ms before @time, @thread ran for @cpu and was ready to run for @cpu_wait,
	 * and its cgroup was throttled for @throttled_ms. No stream, and a stage only with
	 * EVENT_PLACED.
	 */
	EVENT_USAGE = 19,
	/* @fact holds of @stream in @stage, with a @value that is not negative. */
	EVENT_FACT = 20,
	/*
	 * From stagetrace_link(): the frame of an EVENT_CHILD was made from that of the latest
	 * EVENT_PARENT with its @thread and @token. No stage, so they have an @origin.
	 */
	EVENT_PARENT = 21,
	EVENT_CHILD = 22,
	/*
	 * @thread was seen with the call @stack, which stands for @weight ns of its time. With
	 * EVENT_OFF_CPU it waited, for @reason. It has a stage only with EVENT_PLACED, and @stream
	 * and @key only with EVENT_IN_FRAME too. A sample with a frame is stored before that
	 * frame's end.
	 */
	EVENT_SAMPLE = 23,
	EVENT_KIND_COUNT,

	/*
	 * The closed @stream gives up its rows, whose counts go to the stream @heir. Only
	 * profile/row_limit.h makes these, in batches of their own, and they are never stored.
	 */
	EVENT_FORGET = 127,

	/*
	 * Kinds from here up are raw records, which a source's interpreter turns into events. The
	 * interpreter defines the meaning of every member except @time and @thread. They are merged
	 * by time, and never stored.
	 */
	EVENT_RAW = 128,
};

/* Why a frame was dropped, or a packet lost. */
enum drop_cause {
	CAUSE_UNKNOWN = 0,
	CAUSE_OVERFLOW = 1, /* a queue was full */
	CAUSE_SOCKET = 2, /* our own socket's buffer was full */
	CAUSE_LATE = 3,
	CAUSE_NETWORK = 4, /* it never arrived */
	CAUSE_DAMAGED = 5,
	CAUSE_KEYFRAME = 6, /* it came before the first key frame */
	CAUSE_RATE = 7, /* it was skipped on purpose, to lower the rate */
	CAUSE_PROGRAM = 8, /* the program discarded it, or never took it */
	CAUSE_COUNT,
};

/*
 * Something that a source knows about a stage, and that the frames' own events do not show. In the
 * comments below, "it" is the stage. A reader skips the facts that it does not know.
 */
enum fact {
	/*
	 * The stage's frames come in real time (live), or whenever they are asked for (not live).
	 * @value is the rate that it declares, in frames per 1,000 s, or zero. These two facts are
	 * repeated each second while frames come, so that every window has them.
	 */
	FACT_LIVE = 0,
	FACT_NOT_LIVE = 1,
	FACT_END_OF_STREAM = 2, /* no more frames will come, and that is no fault */
	FACT_PROBING = 3, /* it has been taking in frames to analyse them, for the last @value ns */
	FACT_SEEK = 4,
	FACT_SEEK_FRAME =
		5, /* it did @value ns of work on a frame that lies before a seek's target */
	FACT_SEGMENT = 6, /* it has published a segment, whose frames waited for its end */
	/* These two are at the stage of a pipeline as a whole, with EVENT_NO_STREAM. */
	FACT_STARTED = 7, /* it is to give frames, for the first time or after a pause */
	FACT_PAUSED = 8, /* the program has paused or stopped it */
	/* It has given the last frame of the stream, or with EVENT_NO_STREAM of them all. */
	FACT_DRAINED = 9,
	/* It is set to hold frames, for @value ns unless that is zero. Repeated like FACT_LIVE. */
	FACT_BUFFERS = 10,
	FACT_FED = 11, /* it has an input, though no stage is seen to feed it */
	/*
	 * The stage is a queue with room for @value frames, or for any number if @value is zero.
	 * When it is full, it makes a new frame wait, drops the new frame, or drops its oldest.
	 * These three and FACT_SYNCS are repeated like FACT_LIVE.
	 */
	FACT_FULL_WAITS = 12,
	FACT_FULL_DROPS_NEWEST = 13,
	FACT_FULL_DROPS_OLDEST = 14,
	/*
	 * It holds a frame that comes early until its timestamp is due. Unless @value is zero, it
	 * also drops a frame that comes too late.
	 */
	FACT_SYNCS = 15,
	/* As FACT_SEEK_FRAME, for a frame that is withdrawn and so is not counted. */
	FACT_SEEK_SKIP = 19,
	/* The bin around this queue keeps frames in it, until it has a whole group of them. */
	FACT_GATHERS = 20,
	FACT_DEAD_END = 21, /* it gives frames to an output that is linked to nothing */
	/* The stream's own headers declare a rate, which is in @value as for FACT_LIVE. */
	FACT_RATE = 22,
	/* It is read more slowly than its live input sends, and is @value ns behind that. */
	FACT_BEHIND = 23,
	/*
	 * It mixes its inputs' pictures, by their timestamps, into a stream with a steady rate. If
	 * they are live, it waits for a late one for @value ns more than the latency that they
	 * declare, and then goes on without it. Repeated like FACT_LIVE.
	 */
	FACT_MIXES = 24,
	/*
	 * It skips frames so as to give no more than a rate, which is in @value as for FACT_LIVE.
	 * Repeated like FACT_LIVE.
	 */
	FACT_RESAMPLES = 25,
};

enum event_flag {
	/* On an end: the frame got through, but its source cannot tell how long it took. */
	EVENT_UNTIMED = 1 << 0,
	/* On an end of a STAGE_ASYNC stage: another frame was waiting to get in. */
	EVENT_PRESSED = 1 << 1,
	/* On an end of a stage without STAGE_OWN_TIME, with no other flag: @waited is set. */
	EVENT_WAITED = 1 << 1,
	/*
	 * On a begin or an end: @cycles is the count of CPU cycles that the thread has used so far,
	 * in all modes or in user mode only.
	 */
	EVENT_CYCLES = 1 << 2,
	EVENT_USER_CYCLES = 1 << 3,
	/*
	 * These two are for the export of a window, which leaves out the events that a frame's fate
	 * was inferred from. On a begin: infer no fate for this frame. On an end: the frame had
	 * been taken for dropped before this end came.
	 */
	EVENT_SETTLED = 1 << 4,
	EVENT_LATE = 1 << 5,
	/*
	 * On an EVENT_LINK_TO, until lineage/linker.h has handled it: the user chose the job's
	 * stream, so the job is not moved to the stream of its frames.
	 */
	EVENT_KEEPS_STREAM = 1 << 5,
	/* On an end or a span: the stage made this frame as a copy of an earlier one. */
	EVENT_REPEATED = 1 << 6,
	/* On a send or a receive: the token means the same on every board, as an RTP one does. */
	EVENT_GLOBAL = 1 << 6,
	/* On a wait, a usage or a sample: @stage is the one that the thread was in. */
	EVENT_PLACED = 1 << 0,
	/*
	 * On a sample: it belongs to a frame; its thread was waiting; its thread is a worker. A
	 * worker has no frames of its own, and works for the stage of another thread.
	 */
	EVENT_IN_FRAME = 1 << 1,
	EVENT_OFF_CPU = 1 << 4,
	EVENT_WORKER = 1 << 5,
	/* On a wait: it goes on, and the rest of it will be another event. */
	EVENT_UNFINISHED = 1 << 1,
	/*
	 * On an unfinished wait for a lock that does not record its holder: @waker is only a guess
	 * at the holder. It is a thread of the same process which is stuck at another lock.
	 */
	EVENT_SUSPECTED = 1 << 2,
	/* On a wait: its time limit ended it. */
	EVENT_TIMED_OUT = 1 << 4,
	/* On a wait for a descriptor: it waited to write. */
	EVENT_OUTPUT = 1 << 5,
	/* On a wait that is not stored yet: it directly follows one for the same thing. */
	EVENT_AGAIN = 1 << 6,
	/* On a wait that is stored: it has been taken out of its stage's busy time. */
	EVENT_NO_WORK = 1 << 6,
	/* On a fact: it is about its stage, and no one stream. */
	EVENT_NO_STREAM = 1 << 0,
	/* On a usage: all of the thread's waits are recorded, and not only the long ones. */
	EVENT_WATCHED = 1 << 1,
	/*
	 * The event is a copy of an earlier one, repeated so that a slice can be read alone. It is
	 * an open frame's begin, a span of the load phase or an EVENT_OPEN.
	 */
	EVENT_CARRIED = 1 << 7,
};

/*
 * The channels by which events reach the recorder. A loss in one domain does not affect the figures
 * of the stages in another.
 */
enum event_domain {
	DOMAIN_ALL = 0,
	DOMAIN_MEMORY = 1, /* shared memory: the library and the GStreamer plugin */
	DOMAIN_BPF = 2,
	DOMAIN_MODULE = 3,
	DOMAIN_SCHEDULER = 4, /* EVENT_AWAY, and no stage */
	DOMAIN_UNSEEN = 5, /* a process that ran before it was found, and no stage */
	DOMAIN_WAITS = 6, /* EVENT_WAIT, and no stage */
	DOMAIN_COUNT,
};

/*
 * As the @pause of a gap: the trace has nothing at all from that time, so it counts in no rate and
 * no stall. With GAP_PAUSE that is on purpose, as between two flight dumps, and nothing was lost.
 */
#define GAP_PAUSE 1
#define GAP_UNRECORDED 2

/* The @gap_cause of a gap. */
enum gap_cause {
	GAP_BUFFER = 0, /* a buffer overflowed, or nothing says why */
	GAP_BEHIND = 1, /* a buffer overflowed that --buffer does not make larger */
	GAP_LIMIT = 2, /* one of the recorder's tables was full */
	GAP_UNREADABLE = 3, /* a probe could not read a key, or see a return */
	/* The probes are detached. Such gaps follow one another for as long as that lasts. */
	GAP_BLIND = 4,
	/*
	 * Sent once the probes are back. It spans the whole time without them, which rates leave
	 * out.
	 */
	GAP_WAS_BLIND = 5,
	GAP_CAUSE_COUNT,
};

struct event {
	int64_t time; /* ns of CLOCK_MONOTONIC */
	union {
		int64_t key;
		int64_t until;
		int64_t blocked;
		int64_t packets;
		int64_t fact;
		int64_t heir;
		int64_t spread;
		int64_t cpu;
	};
	union {
		int64_t arg; /* for code that copies it without knowing the kind */
		int64_t work;
		int64_t waited;
		int64_t length;
		int64_t cycles;
		int64_t cause;
		int64_t stopped;
		int64_t lost;
		int64_t value;
		int64_t queue;
		int64_t cpu_wait;
		int64_t token;
		int64_t track; /* of a STAGE_NESTED begin: the spans of one track nest */
		/*
		 * Of a sample. A dump has them as its argument, with the stack in the lower half.
		 */
		struct {
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
			uint32_t stack, weight;
#else
			uint32_t weight, stack;
#endif
		};
	};
	uint32_t stage; /* an index into struct names */
	union {
		uint32_t stream; /* likewise */
		uint32_t domain; /* enum event_domain */
		uint32_t waker; /* a thread id */
		uint32_t throttled_ms;
	};
	uint32_t thread; /* a thread id, or zero if there is none */
	union {
		/*
		 * Which opening of the stream's name this is: a camera that reconnects opens the
		 * same name again. The count wraps. All openings share a row in the report, but a
		 * close ends only the frames of its own opening, and a later opening inherits no
		 * frames.
		 */
		uint16_t opening;
		/* Of a gap. A dump has them as its opening, with the pause in the lower byte. */
		struct {
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
			uint8_t pause, gap_cause;
#else
			uint8_t gap_cause, pause;
#endif
		};
		uint16_t reason; /* enum wait_reason */
		uint16_t period_ms;
	};
	uint8_t kind;
	union {
		uint8_t flags;
		uint8_t origin; /* as in struct stage_name */
	};
};

_Static_assert(sizeof(struct event) == 40, "struct event has no padding");

/* @time moved by @shift, but kept within the limit. */
static inline int64_t time_shift(int64_t time, int64_t shift)
{
	int64_t sum;

	if (__builtin_add_overflow(time, shift, &sum))
		sum = shift;
	return sum < -EVENT_TIME_LIMIT ? -EVENT_TIME_LIMIT :
	       sum > EVENT_TIME_LIMIT  ? EVENT_TIME_LIMIT :
					 sum;
}

/* Of a drop or a packet loss. A later version's dump may have causes that this one lacks. */
static inline enum drop_cause event_cause(const struct event *event)
{
	return (uint64_t)event->cause < CAUSE_COUNT ? (enum drop_cause)event->cause : CAUSE_UNKNOWN;
}

/*
 * These two say whether a stored event's @stage and @stream are ids in struct names. A new kind of
 * event that has no stage or no stream must be entered here.
 */
static inline bool event_has_stage(const struct event *event)
{
	uint8_t kind = event->kind;

	if (kind == EVENT_WAIT || kind == EVENT_USAGE || kind == EVENT_SAMPLE)
		return event->flags & EVENT_PLACED;
	return kind < EVENT_KIND_COUNT && kind != EVENT_GAP && kind != EVENT_AWAY &&
	       kind != EVENT_CLOSE && kind != EVENT_PARENT && kind != EVENT_CHILD;
}

static inline bool event_has_stream(const struct event *event)
{
	uint8_t kind = event->kind;

	if (kind == EVENT_FACT)
		return !(event->flags & EVENT_NO_STREAM);
	if (kind == EVENT_SAMPLE)
		return event->flags & EVENT_PLACED && event->flags & EVENT_IN_FRAME;
	return kind < EVENT_KIND_COUNT && kind != EVENT_GAP && kind != EVENT_AWAY &&
	       kind != EVENT_GAUGE && kind != EVENT_WAIT && kind != EVENT_USAGE;
}

/* A begin, an end or a drop, without flags: nearly every event. */
static inline bool event_is_plain(const struct event *event)
{
	return (event->kind | event->flags << 8) <= EVENT_DROP;
}

/* For an end or a span of a stage that does not report its own time. */
static inline int64_t event_waited(const struct event *event)
{
	return event->flags == EVENT_WAITED && event->waited > 0 ? event->waited : 0;
}

/* A wait, a usage or a sample: it says what a thread did, and changes no frame's fate. */
static inline bool event_is_about_thread(const struct event *event)
{
	return event->kind == EVENT_WAIT || event->kind == EVENT_USAGE ||
	       event->kind == EVENT_SAMPLE;
}

/* Whether it has an @origin in the place of flags. */
static inline bool event_has_origin(const struct event *event)
{
	return event->kind == EVENT_GAP || event->kind == EVENT_CLOSE ||
	       event->kind == EVENT_PARENT || event->kind == EVENT_CHILD;
}

/*
 * How many begins, ends and drops an event counts as. A span counts as two. An event that is only
 * repeated at the start of a slice (EVENT_CARRIED) counts as none.
 */
static inline unsigned int event_weight(const struct event *event)
{
	if (__builtin_expect(event->flags & EVENT_CARRIED, 0))
		return 0;
	if (__builtin_expect(event->kind <= EVENT_DROP, 1))
		return 1;
	return event->kind == EVENT_SPAN ? 2 : 0;
}

/*
 * Whatever takes events next. They come in time order, apart from those that were reported late,
 * and their stages and streams are already in the names. @write gives 0 or a negative errno.
 */
struct event_sink {
	int (*write)(void *context, const struct event *events, size_t count);
	void *context;
};

#endif
