// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Sends a tracepoint's record or arguments unchanged, for the recorder to decode. One copy of this
 * object is loaded for each tracepoint.
 */
#include "channel.h"
#include "uapi/tracepoints.h"

const volatile __u32 tag;

static __always_inline int copy(const void *context, __u32 size, const void *object)
{
	struct channel_state *state = channel_get();
	struct tracepoint_record record = { .tag = tag };
	__u64 ids;

	if (!state)
		return 0;
	record.time = channel_now(state);
	ids = channel_ids(state);
	record.process = ids >> 32;
	record.thread = ids;
	bpf_get_current_comm(record.thread_name, sizeof(record.thread_name));
	record.lost = state->lost;
	bpf_probe_read_kernel(record.data, size, context);
	if (object) {
		bpf_probe_read_kernel(record.object, sizeof(record.object), object);
		size = sizeof(record.arguments) + sizeof(record.object);
	}
	channel_send(state, &record, offsetof(struct tracepoint_record, data) + size, false);
	return 0;
}

/* It returns 1, since 0 would hide the event from perf and from every other tracer. */
SEC("tracepoint")
int on_fields(const void *fields)
{
	copy(fields, TRACEPOINT_DATA_SIZE, NULL);
	return 1;
}

/* The kernel refuses a program that reads more arguments than its tracepoint has. */
SEC("raw_tracepoint")
int on_argument(const __u64 *arguments)
{
	__u64 first = arguments[0];

	return copy(&first, sizeof(first), NULL);
}

SEC("raw_tracepoint")
int on_object(const __u64 *arguments)
{
	__u64 first = arguments[0];

	return copy(&first, sizeof(first), (const void *)first);
}

SEC("raw_tracepoint")
int on_two_arguments(const __u64 *arguments)
{
	__u64 first[2] = { arguments[0], arguments[1] };

	return copy(first, sizeof(first), NULL);
}
