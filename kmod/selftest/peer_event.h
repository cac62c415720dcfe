/* SPDX-License-Identifier: GPL-2.0 */
/* An ftrace event with the fields of ours, for the benchmark. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM stagetrace_exerciser

#if !defined(ST_PEER_EVENT_H) || defined(TRACE_HEADER_MULTI_READ)
#define ST_PEER_EVENT_H

#include <linux/tracepoint.h>

/* clang-format off */
TRACE_EVENT(peer_event,
	TP_PROTO(u32 device, u8 kind, u8 index, u16 queue, s64 value),
	TP_ARGS(device, kind, index, queue, value),
	TP_STRUCT__entry(
		__field(s64, value)
		__field(u32, device)
		__field(u16, queue)
		__field(u8, index)
		__field(u8, kind)
	),
	TP_fast_assign(
		__entry->value = value;
		__entry->device = device;
		__entry->queue = queue;
		__entry->index = index;
		__entry->kind = kind;
	),
	TP_printk("%u %u %u %u %lld", __entry->device, __entry->kind, __entry->index,
		  __entry->queue, __entry->value)
);
/* clang-format on */

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE peer_event
#include <trace/define_trace.h>
