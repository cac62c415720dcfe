/* SPDX-License-Identifier: MIT */
/*
 * libstagetrace: mark where frames enter and leave the stages of a pipeline.
 *
 *	stagetrace_stage_t detect = stagetrace_stage("shop", "detect", "PROCESS", 0);
 *	stagetrace_stream_t door = stagetrace_stream_open("door");
 *
 *	stagetrace_begin(detect, door, pts);
 *	run_model(frame);
 *	stagetrace_end(detect, door, pts);
 *
 * There is no init call, and no call fails. Any of them may be made from any thread or from a
 * signal handler. None takes a lock, waits, prints or changes errno. Handles stay valid in the
 * child of a fork().
 */
#ifndef STAGETRACE_H
#define STAGETRACE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

typedef uint32_t stagetrace_stage_t;
typedef uint32_t stagetrace_stream_t;

/* A stage of the load phase. Its first events are kept for a recorder that attaches later. */
#define STAGETRACE_LOAD 1U
/* Frames are buffer indices or addresses: beginning one that is still open drops the older. */
#define STAGETRACE_REUSED_KEYS 2U

/*
 * The handle of a stage: the same one for the same arguments. A NULL @module means the pipeline
 * as a whole. The names are copied; past 255 bytes, a name's tail is replaced by a hash.
 * A program may have 4,095 stages. Past that the handle is zero, and its events count as lost.
 */
stagetrace_stage_t stagetrace_stage(const char *pipeline, const char *module, const char *process,
				    uint32_t flags);

/*
 * Open a stream, such as a camera. Each call gives a new handle, and those of one name share a row
 * in the report. While 16,383 names are open, any others share one row.
 */
stagetrace_stream_t stagetrace_stream_open(const char *name);

/* The frames that are still open on @stream count as dropped. Closing twice does no harm. */
void stagetrace_stream_close(stagetrace_stream_t stream);

/* A frame enters a stage. @frame is any number that tells it from its neighbours, like its PTS. */
void stagetrace_begin(stagetrace_stage_t stage, stagetrace_stream_t stream, int64_t frame);

/* The frame leaves the stage, on this thread or another. */
void stagetrace_end(stagetrace_stage_t stage, stagetrace_stream_t stream, int64_t frame);

/* The stage discards the frame, whether or not it has begun. */
void stagetrace_drop(stagetrace_stage_t stage, stagetrace_stream_t stream, int64_t frame);

/*
 * A begin and an end that the caller has timed, in nanoseconds of CLOCK_MONOTONIC.
 * One that ends before it begins counts as two lost events.
 */
void stagetrace_span(stagetrace_stage_t stage, stagetrace_stream_t stream, int64_t frame,
		     int64_t begin_ns, int64_t end_ns);

/*
 * The child frame is made from the parent, as a crop is from its picture. For a batch, call it once
 * for each frame that goes in. Call it where the child is made, before the child leaves its first
 * stage. A frame that goes on under its own stream and key after a batch needs no link back.
 */
void stagetrace_link(stagetrace_stream_t parent_stream, int64_t parent_frame,
		     stagetrace_stream_t child_stream, int64_t child_frame);

/*
 * Frames go from one stage to the other. Without it, that is inferred from their order, which
 * cannot always tell a chain from two branches. One call is enough, also before anyone records. A
 * program may have 4,096 such edges, and any others are inferred.
 */
void stagetrace_connect(stagetrace_stage_t from, stagetrace_stage_t to);

/* One while someone records, and otherwise zero: for skipping work that only a trace needs. */
int stagetrace_enabled(void);

/*
 * Cycle counters. These are ordinary calls, apart from the above: they may enter the kernel and
 * change errno, and are not for signal handlers. Any threads may share a counter. Each call gives 0
 * or a negative errno, and after a failure leaves its results as they were.
 */
typedef struct stagetrace_cycles stagetrace_cycles_t;

/*
 * Open a counter, disabled and at zero. @name is one of:
 *
 *	"timebase"	ticks at a fixed rate, the same on every CPU
 *	"task"		the CPU cycles of the thread that opens it, wherever it runs
 *	"task:user"	the same in user mode only, which needs less privilege
 *	"cpu0"...	all the cycles of one CPU; needs the kernel module and CAP_PERFMON
 *	a device's name	its own cycle counter; needs the kernel module
 *
 * On failure *@counter is NULL. -EOPNOTSUPP: the hardware has no such counter. -EACCES: no
 * permission. -ENOENT: the module is not loaded. -ENODEV: no such device, or the CPU is offline.
 */
int stagetrace_cycles_open(stagetrace_cycles_t **counter, const char *name);

/* Start counting, or with zero stop. The count is kept either way. */
int stagetrace_cycles_enable(stagetrace_cycles_t *counter, int enable);

/* Set the count to zero. No other counter notices. */
int stagetrace_cycles_reset(stagetrace_cycles_t *counter);

/*
 * The cycles counted while enabled, since the last reset. -EBUSY: others have taken the PMU.
 * -ENODATA: some cycles went uncounted, so reset. -ENODEV: the device is gone.
 * Like the bare instruction, a read of the timebase is no barrier to out-of-order execution.
 */
int stagetrace_cycles_read(stagetrace_cycles_t *counter, uint64_t *cycles);

/*
 * Its rate, which may take 20 ms to measure. A CPU's varies, so its cycles are work and not time.
 * *@origin, unless that is NULL, becomes "register", "measured", "driver" or "clock".
 */
int stagetrace_cycles_frequency(stagetrace_cycles_t *counter, uint64_t *hz, const char **origin);

/* Takes NULL. No other call on @counter may be in progress. */
void stagetrace_cycles_close(stagetrace_cycles_t *counter);

/*
 * The rest is not for direct use. It avoids the function call while nobody records. The functions
 * above remain, for a pointer or another language to reach.
 */

extern const uint32_t *stagetrace_gate_;

#pragma GCC visibility pop

/* In the handle of a STAGETRACE_LOAD stage. */
#define STAGETRACE_KEPT_ 0x10000U

static inline int stagetrace_wanted_(stagetrace_stage_t stage)
{
	uint32_t gate = __atomic_load_n(stagetrace_gate_, __ATOMIC_RELAXED);

	return __builtin_expect(gate | (stage & STAGETRACE_KEPT_), 0) != 0;
}

static inline void stagetrace_begin_(stagetrace_stage_t stage, stagetrace_stream_t stream,
				     int64_t frame)
{
	if (stagetrace_wanted_(stage))
		stagetrace_begin(stage, stream, frame);
}

static inline void stagetrace_end_(stagetrace_stage_t stage, stagetrace_stream_t stream,
				   int64_t frame)
{
	if (stagetrace_wanted_(stage))
		stagetrace_end(stage, stream, frame);
}

static inline void stagetrace_drop_(stagetrace_stage_t stage, stagetrace_stream_t stream,
				    int64_t frame)
{
	if (stagetrace_wanted_(stage))
		stagetrace_drop(stage, stream, frame);
}

static inline void stagetrace_span_(stagetrace_stage_t stage, stagetrace_stream_t stream,
				    int64_t frame, int64_t begin_ns, int64_t end_ns)
{
	if (stagetrace_wanted_(stage))
		stagetrace_span(stage, stream, frame, begin_ns, end_ns);
}

static inline void stagetrace_link_(stagetrace_stream_t parent_stream, int64_t parent_frame,
				    stagetrace_stream_t child_stream, int64_t child_frame)
{
	if (stagetrace_wanted_(0))
		stagetrace_link(parent_stream, parent_frame, child_stream, child_frame);
}

static inline int stagetrace_enabled_(void)
{
	return stagetrace_wanted_(0) && stagetrace_enabled();
}

#define stagetrace_begin(...) stagetrace_begin_(__VA_ARGS__)
#define stagetrace_end(...) stagetrace_end_(__VA_ARGS__)
#define stagetrace_drop(...) stagetrace_drop_(__VA_ARGS__)
#define stagetrace_span(...) stagetrace_span_(__VA_ARGS__)
#define stagetrace_link(...) stagetrace_link_(__VA_ARGS__)
#define stagetrace_enabled() stagetrace_enabled_()

#ifdef __cplusplus
}
#endif

#endif
