// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Uprobes on libgstreamer that give the records of uapi/gst_record.h, as the plugin in
 * user/hooks/gst/ does. One copy is loaded for each process.
 *
 * A thread's state is touched by that thread alone. The generation in "control" is added to
 * atomically.
 */
#include "gst_abi.h"
#include "returns.h"
#include "uapi/gst_probes.h"

/* A call that is nested deeper reports no return. */
#define MAX_DEPTH 64

struct thread {
	__u32 depth;
	__u32 flags; /* for its next record */
	__u64 sleep; /* the stack pointer of its wait for a clock */
	__u64 stacks[MAX_DEPTH]; /* and those of its pushes and pulls, which descend */
};

struct link_key {
	__u64 thread;
	__u64 pad;
};

struct link_seen {
	__u64 peer;
	__u64 generation;
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct gst_probe_control);
} control SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 4096);
	__type(key, __u32);
	__type(value, struct thread);
} threads SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 16384);
	__type(key, struct link_key);
	__type(value, struct link_seen);
} links SEC(".maps");

/* Too large for the stack. */
static struct thread new_thread;

struct context {
	struct channel_state *channel;
	struct gst_probe_control *control;
	struct thread *thread;
	__u32 id;
};

#define read_name(to, object) \
	bpf_probe_read_user_str(to, sizeof(to), (void *)read_field(__u64, object, ABI_OBJECT_NAME))

static __always_inline bool context_get(struct context *context, bool create)
{
	__u32 zero = 0, id;

	context->channel = channel_get();
	context->control = bpf_map_lookup_elem(&control, &zero);
	if (!context->channel || !context->control)
		return false;
	context->id = id = channel_ids(context->channel);
	context->thread = bpf_map_lookup_elem(&threads, &id);
	if (!context->thread && create) {
		bpf_map_update_elem(&threads, &id, &new_thread, BPF_ANY);
		context->thread = bpf_map_lookup_elem(&threads, &id);
		if (!context->thread)
			channel_lose(context->channel);
	}
	return context->thread;
}

static __always_inline void record_stamp(const struct context *context,
					 struct gst_probe_record *record)
{
	record->time = bpf_ktime_get_ns();
	record->thread = context->id;
	record->flags |= context->thread->flags;
	context->thread->flags = 0;
}

static __always_inline void record_lose(const struct context *context)
{
	channel_lose(context->channel);
	context->thread->flags = GST_RECORD_AFTER_LOSS;
}

static __always_inline void emit(const struct context *context, struct gst_probe_record record)
{
	record_stamp(context, &record);
	if (bpf_ringbuf_output(&ring, &record, sizeof(record), channel_wakeup(context->channel)))
		record_lose(context);
}

static __always_inline struct gst_probe_record buffer_record(__u8 kind, __u32 id, __u64 buffer)
{
	struct gst_probe_record record = { .kind = kind, .id = id, .key = GST_RECORD_NO_PTS };

	if (buffer) {
		record.key = read_field(__s64, buffer, ABI_BUFFER_PTS);
		record.arg = gst_record_tag(buffer, record.key,
					    read_field(__u64, buffer, ABI_BUFFER_OFFSET));
	}
	return record;
}

static __always_inline void describe_ancestors(__u64 element, struct gst_end_info *end)
{
	__u64 outer = element, bin = 0;

	for (int depth = 0; depth < GST_RECORD_MAX_BINS; depth++) {
		__u64 parent = read_field(__u64, outer, ABI_OBJECT_PARENT);

		if (!parent)
			break;
		bin = outer;
		outer = parent;
	}
	end->pipeline = outer;
	read_name(end->pipeline_name, outer);
	if (bin && bin != element)
		read_name(end->bin, bin);
}

static __noinline void describe_end(__u64 pad, struct gst_end_info *end, __u64 ghost_function)
{
	__u64 element, class;
	__u32 flags;

	if (!pad)
		return;
	read_name(end->pad, pad);
	if (read_field(__u64, pad, ABI_PAD_ITERATE_LINKS) == ghost_function) {
		end->traits = GST_END_GHOST;
		return;
	}
	element = read_field(__u64, pad, ABI_OBJECT_PARENT);
	if (!element)
		return;
	class = read_field(__u64, element, ABI_OBJECT_CLASS);
	flags = read_field(__u32, element, ABI_OBJECT_FLAGS);

	end->element = element;
	end->sink_pads = read_field(__u16, element, ABI_ELEMENT_SINK_PADS);
	end->traits = flags & ABI_FLAG_SINK ? GST_END_SINK : 0;
	/* Types are private, but a GstBaseSrc gives itself away by its pad's getrange function. */
	if (flags & ABI_FLAG_SOURCE && read_field(__u64, pad, ABI_PAD_GETRANGE) &&
	    !read_field(__u64, class, ABI_BASE_SRC_CLASS_UNLOCK))
		end->traits |= GST_END_GENERATES;
	end->pts_shift = read_field(__u64, element, ABI_ENCODER_OUTPUT_START) -
			 read_field(__u64, element, ABI_ENCODER_INPUT_START);
	read_name(end->name, element);
	read_name(end->factory, read_field(__u64, class, ABI_ELEMENT_CLASS_FACTORY));
	describe_ancestors(element, end);
}

static __always_inline bool is_source_pad(__u64 pad)
{
	return read_field(__u32, pad, ABI_PAD_DIRECTION) == ABI_DIRECTION_SRC;
}

/* Gives the link's id. */
static __always_inline __u32 ensure_described(const struct context *context, __u64 pad)
{
	struct link_key key = { context->id, pad };
	struct link_seen now = { read_field(__u64, pad, ABI_PAD_PEER),
				 context->control->generation };
	struct link_seen *seen = bpf_map_lookup_elem(&links, &key);
	__u32 id = gst_record_link_id(pad);
	struct gst_probe_link *out;
	bool source;

	if (seen && seen->peer == now.peer && seen->generation == now.generation)
		return id;
	out = bpf_ringbuf_reserve(&ring, sizeof(*out), 0);
	if (!out) {
		record_lose(context);
		return id;
	}
#pragma unroll
	for (unsigned int i = 0; i < sizeof(*out) / sizeof(__u64); i++)
		((volatile __u64 *)out)[i] = 0;

	source = is_source_pad(pad);
	out->link.info.process = context->control->process;
	out->link.info.from_probes = 1;
	describe_end(source ? pad : now.peer, &out->link.info.from,
		     context->control->ghost_function);
	describe_end(source ? now.peer : pad, &out->link.info.to, context->control->ghost_function);
	out->record.kind = GST_RECORD_LINK;
	out->record.id = id;
	record_stamp(context, &out->record);
	bpf_ringbuf_submit(out, channel_wakeup(context->channel));
	bpf_map_update_elem(&links, &key, &now, BPF_ANY);
	return id;
}

/* Gives up the thread's calls below @stack, which it has left by an exception or a switch of
 * stacks. */
__noinline int unwind(__u64 stack)
{
	struct context context;
	__u32 depth, count = 0;

	if (!context_get(&context, false))
		return 0;
	depth = context.thread->depth;
	while (count < MAX_DEPTH && count < depth &&
	       context.thread->stacks[(depth - count - 1) % MAX_DEPTH] < stack)
		count++;
	context.thread->depth -= count;
	if (count)
		emit(&context, (struct gst_probe_record){ .kind = GST_RECORD_UNWIND, .id = count });
	return 0;
}

/* Gives the link's id. */
static __always_inline __u32 call_prepare(const struct context *context, const __u64 *registers)
{
	context->thread->sleep = 0;
	unwind(STACK(registers) + 1);
	return ensure_described(context, ARG0(registers));
}

/* @pulled is where the call will put its buffer, or zero for a push. */
static __always_inline void emit_call(const struct context *context, const __u64 *registers,
				      struct gst_probe_record record, __u64 pulled)
{
	__u32 depth = context->thread->depth;

	if (depth < MAX_DEPTH && returns_expect(context->channel, registers, pulled)) {
		context->thread->stacks[depth % MAX_DEPTH] = STACK(registers);
		context->thread->depth++;
	} else {
		record.flags = GST_RECORD_NO_RETURN;
	}
	emit(context, record);
}

SEC("uprobe")
int on_push(const __u64 *registers)
{
	struct context context;
	__u32 id;

	if (!context_get(&context, true))
		return 0;
	id = call_prepare(&context, registers);
	emit_call(&context, registers, buffer_record(GST_RECORD_PUSH, id, ARG1(registers)), 0);
	return 0;
}

/* Not static, so that the verifier goes through it once, and not once for each turn of the loop. */
__noinline int emit_item(__u64 buffer)
{
	struct context context;

	if (context_get(&context, false))
		emit(&context, buffer_record(GST_RECORD_ITEM, 0, buffer));
	return 0;
}

SEC("uprobe")
int on_push_list(const __u64 *registers)
{
	__u64 at = read_field(__u64, ARG1(registers), ABI_LIST_BUFFERS), last = 0;
	__u32 count = read_field(__u32, ARG1(registers), ABI_LIST_LENGTH), id;
	struct context context;

	if (!context_get(&context, true))
		return 0;
	id = call_prepare(&context, registers);
	for (__u32 i = 1; i < count && i < GST_RECORD_MAX_ITEMS; i++, at += sizeof(__u64))
		emit_item(read_field(__u64, at, 0));
	if (count)
		last = read_field(__u64, at, 0);
	emit_call(&context, registers, buffer_record(GST_RECORD_PUSH, id, last), 0);
	return 0;
}

SEC("uprobe")
int on_pull(const __u64 *registers)
{
	struct context context;
	__u32 id;

	if (!context_get(&context, true))
		return 0;
	id = call_prepare(&context, registers);
	emit_call(&context, registers, buffer_record(GST_RECORD_PULL, id, 0), ARG3(registers));
	return 0;
}

static __always_inline void leave(const __u64 *registers, __u64 stack, __u64 pulled)
{
	__u32 result = RESULT(registers), depth;
	struct context context;

	if (!context_get(&context, false))
		return;
	if (context.thread->sleep == stack) {
		context.thread->sleep = 0;
		emit(&context, (struct gst_probe_record){ .kind = GST_RECORD_WAKE });
		return;
	}
	unwind(stack);
	depth = context.thread->depth;
	/* A coroutine has come back to a call that was given up. */
	if (!depth || context.thread->stacks[(depth - 1) % MAX_DEPTH] != stack)
		return;
	context.thread->depth--;
	pulled = pulled && !result ? read_field(__u64, pulled, 0) : 0;
	emit(&context, buffer_record(GST_RECORD_RETURN, result, pulled));
}

RETURNS_DEFINE(leave)

SEC("uprobe")
int on_event(const __u64 *registers)
{
	__u32 type = read_field(__u32, ARG1(registers), ABI_EVENT_TYPE), id;
	struct context context;

	if ((type != ABI_EVENT_EOS && type != ABI_EVENT_FLUSH_STOP) ||
	    !is_source_pad(ARG0(registers)) || !context_get(&context, true))
		return 0;
	id = ensure_described(&context, ARG0(registers));
	emit(&context,
	     buffer_record(type == ABI_EVENT_EOS ? GST_RECORD_EOS : GST_RECORD_FLUSH, id, 0));
	return 0;
}

SEC("uprobe")
int on_sleep(const __u64 *registers)
{
	struct context context;

	if (!context_get(&context, true) || !returns_expect(context.channel, registers, 0))
		return 0;
	context.thread->sleep = STACK(registers);
	emit(&context, (struct gst_probe_record){ .kind = GST_RECORD_SLEEP });
	return 0;
}

SEC("uprobe")
int on_late(const __u64 *registers)
{
	struct context context;

	if (context_get(&context, true))
		emit(&context, (struct gst_probe_record){ .kind = GST_RECORD_LATE,
							  .key = ARG0(registers),
							  .id = context.control->process });
	return 0;
}

static __always_inline void emit_take(__u64 buffer)
{
	struct context context;

	if (buffer && context_get(&context, true))
		emit(&context, buffer_record(GST_RECORD_TAKE, context.control->process, buffer));
}

SEC("uprobe")
int on_take(const __u64 *registers)
{
	emit_take(ARG1(registers));
	return 0;
}

SEC("uprobe")
int on_take_list(const __u64 *registers)
{
	__u64 list = ARG1(registers);

	if (list && read_field(__u32, list, ABI_LIST_LENGTH))
		emit_take(read_field(__u64, read_field(__u64, list, ABI_LIST_BUFFERS), 0));
	return 0;
}

SEC("uprobe")
int on_state(const __u64 *registers)
{
	struct gst_probe_record record = { .key = ARG0(registers) };
	__u32 change = ARG1(registers);
	struct context context;

	if (change == ABI_PAUSED_TO_PLAYING)
		record.kind = GST_RECORD_PLAY;
	else if (change == ABI_READY_TO_PAUSED)
		record.kind = GST_RECORD_START;
	else if (change == ABI_READY_TO_NULL)
		record.kind = GST_RECORD_STOP;
	if (!record.kind || !context_get(&context, true))
		return 0;
	record.id = context.control->process;
	emit(&context, record);
	if (change != ABI_PAUSED_TO_PLAYING)
		__sync_fetch_and_add(&context.control->generation, 1);
	return 0;
}
