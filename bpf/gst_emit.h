/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * How the GStreamer probes write their records, and the state that they keep for each thread. Only
 * that thread touches its state.
 *
 * Functions that are not static are checked by the verifier once, and not again for each call or
 * each turn of a loop. On Linux 5.10 they can only take numbers, so each finds the state anew.
 */
#ifndef BPF_GST_EMIT_H
#define BPF_GST_EMIT_H

#include "channel.h"
#include "uapi/gst_probes.h"

const volatile struct gst_probe_target target;

#define TARGET target
#define read_bytes(to, size, address) bpf_probe_read_user(to, size, (void *)(address))
#define read_text(to, size, address) bpf_probe_read_user_str(to, size, (void *)(address))

#include "gst_objects.h"

/* A call that is nested deeper reports no return. */
#define MAX_DEPTH 64

struct thread {
	__u32 depth;
	__u32 flags; /* for its next record */
	__u64 resumes; /* of the channel, when it last made a record */
	/* Calls are known by their stack pointers. */
	__u64 stacks[MAX_DEPTH]; /* its open pushes and pulls, outermost first */
	__u64 sleep; /* its wait for a clock */
	__u64 offer; /* its call that gives an appsrc a buffer, until that is queued */
	__u64 sink_push; /* its push to a sink that posts no message of a late buffer */
	__u64 sink, sink_dropped; /* that sink, and its count before the push */
};

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 4096);
	__type(key, __u32);
	__type(value, struct thread);
} threads SEC(".maps");

/* Too large for the stack. */
static struct thread new_thread;

struct context {
	struct channel_state *channel;
	struct thread *thread;
	__u32 id;
};

static __always_inline bool context_get(struct context *context)
{
	__u32 id;

	context->channel = channel_get();
	if (!context->channel)
		return false;
	context->id = id = channel_ids(context->channel);
	context->thread = bpf_map_lookup_elem(&threads, &id);
	if (!context->thread) {
		bpf_map_update_elem(&threads, &id, &new_thread, BPF_ANY);
		context->thread = bpf_map_lookup_elem(&threads, &id);
		if (!context->thread) {
			channel_lose(context->channel);
			return false;
		}
		context->thread->resumes = context->channel->resumes;
	}
	if (context->thread->resumes != context->channel->resumes) {
		context->thread->resumes = context->channel->resumes;
		context->thread->flags = GST_RECORD_AFTER_LOSS;
		context->thread->depth = 0;
		context->thread->sleep = context->thread->offer = context->thread->sink_push = 0;
	}
	return true;
}

static __always_inline void record_stamp(const struct context *context,
					 struct gst_probe_record *record)
{
	record->time = channel_now(context->channel);
	record->thread = context->id;
	record->flags |= context->thread->flags;
	context->thread->flags = 0;
}

static __always_inline void record_lose(const struct context *context)
{
	channel_lose(context->channel);
	context->thread->flags = GST_RECORD_AFTER_LOSS;
}

static __always_inline void emit(const struct context *context, struct gst_probe_record *record)
{
	record_stamp(context, record);
	if (bpf_ringbuf_output(&ring, record, sizeof(*record), channel_wakeup(context->channel)))
		record_lose(context);
}

/* A record without a buffer. */
__noinline int emit_plain(__u32 kind, __u32 id, __u64 key)
{
	struct gst_probe_record record = { .kind = kind, .id = id, .key = key };
	struct context context;

	if (context_get(&context))
		emit(&context, &record);
	return 0;
}

/* What else to report about a buffer, besides its PTS, its tag and its flags. */
enum extra {
	EXTRA_HEAD = 1 << 0,
	EXTRA_MEMORY = 1 << 1,
	EXTRA_BORROWED_MEMORY = 1 << 2, /* report the memory only if it is borrowed */
	EXTRA_QUEUED = 1 << 3, /* in a queue, so allow for the program's own reference */
	EXTRA_USES = 1 << 4,
	EXTRA_LATENESS = 1 << 5,
	EXTRA_NO_RETURN = 1 << 6,
};

__noinline int emit_buffer(__u32 kind, __u32 id, __u64 buffer, __u32 extras, __u64 caller)
{
	struct gst_probe_record record = { .kind = kind, .id = id, .caller = caller };
	struct context context;
	bool borrowed;

	if (!context_get(&context))
		return 0;
	if (extras & EXTRA_NO_RETURN)
		record.flags = GST_RECORD_NO_RETURN;
	buffer_describe(&record, buffer);
	if (!record.memory)
		extras = 0;
	borrowed = extras & (EXTRA_BORROWED_MEMORY | EXTRA_QUEUED) &&
		   buffer_is_borrowed(buffer, record.memory, extras & EXTRA_QUEUED ? 2 : 1);
	if (borrowed || extras & EXTRA_MEMORY) {
		record.extras = GST_PROBE_MEMORY;
		record.flags |= borrowed ? GST_RECORD_BORROWED : 0;
		record.size = buffer_size(buffer);
	}
	if (extras & EXTRA_HEAD && memory_read_head(record.memory, record.head) &&
	    gst_record_head_kind(record.head) != GST_HEAD_OTHER)
		record.extras |= GST_PROBE_HEAD;
	emit(&context, &record);
	return 0;
}

/* Lists go in batches, since the verifier follows each turn of a loop. */
#define BATCH 256

/* @what has the kind in its upper half, and the extras in its lower. */
__noinline int emit_batch(__u64 what, __u32 id, __u64 buffers, __u32 count, __u64 caller)
{
	for (__u32 i = 0; i < BATCH && i < count; i++)
		emit_buffer(what >> 32, id, read_pointer(buffers, i * sizeof(__u64)), what, caller);
	return 0;
}

/* A record for each of the first @count buffers of @list. */
static __always_inline void emit_list(__u32 kind, __u32 id, __u64 list, __u32 count, __u32 extras,
				      __u64 caller)
{
	__u64 buffers = read_pointer(list, ABI_BUFFER_LIST_BUFFERS);
	struct channel_state *state = channel_get();

	for (__u32 at = 0; at < GST_RECORD_MAX_ITEMS && at < count; at += BATCH)
		emit_batch((__u64)kind << 32 | extras, id, buffers + at * sizeof(__u64), count - at,
			   caller);
	if (state && count > GST_RECORD_MAX_ITEMS)
		__sync_fetch_and_add(&state->lost, count - GST_RECORD_MAX_ITEMS);
}

#endif
