/* SPDX-License-Identifier: GPL-2.0 */
/* The tracepoints of job.c, with a field of each kind. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM exerciser

#if !defined(ST_JOB_EVENTS_H) || defined(TRACE_HEADER_MULTI_READ)
#define ST_JOB_EVENTS_H

#include <linux/tracepoint.h>

/* clang-format off */
DECLARE_EVENT_CLASS(exerciser_job,
	TP_PROTO(u32 id, s16 priority, const char *engine, const void *job),
	TP_ARGS(id, priority, engine, job),
	TP_STRUCT__entry(
		__field(u32, id)
		__field(s16, priority)
		__array(char, engine, 4)
		__dynamic_array(char, owner, sizeof("door"))
		__field(const void *, job)
	),
	TP_fast_assign(
		__entry->id = id;
		__entry->priority = priority;
		memcpy(__entry->engine, engine, 4);
		memcpy(__get_dynamic_array(owner), "door", sizeof("door"));
		__entry->job = job;
	),
	TP_printk("%u", __entry->id)
);

DEFINE_EVENT(exerciser_job, exerciser_start,
	TP_PROTO(u32 id, s16 priority, const char *engine, const void *job),
	TP_ARGS(id, priority, engine, job));

DEFINE_EVENT(exerciser_job, exerciser_done,
	TP_PROTO(u32 id, s16 priority, const char *engine, const void *job),
	TP_ARGS(id, priority, engine, job));
/* clang-format on */

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE job_events
#include <trace/define_trace.h>
