// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Uprobes on GStreamer's libraries that give the records of uapi/gst_record.h, as the plugin in
 * user/hooks/gst/ does. One copy is loaded for each process.
 */
#include "gst_links.h"
#include "returns.h"

#define MAX_MIXER_PADS 256
#define MAX_PAD_PROBES 32
/* A special value of struct open_call's @output: this call runs a pad's probes. */
#define OUTPUT_PROBES 1

/* The appsrcs on which the program has ended the stream. They refuse any further buffer. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1024);
	__type(key, __u64);
	__type(value, __u64);
} ended SEC(".maps");

/*
 * Forgets the open calls below @stack. An exception or a coroutine has left them, so no return will
 * come.
 */
__noinline int unwind(__u64 stack)
{
	struct context context;
	__u32 depth, count = 0;

	if (!context_get(&context))
		return 0;
	depth = context.thread->depth;
	while (count < MAX_DEPTH && count < depth &&
	       context.thread->stacks[(depth - count - 1) % MAX_DEPTH] < stack)
		count++;
	context.thread->depth -= count;
	if (context.thread->sink_push < stack)
		context.thread->sink_push = 0;
	return count ? emit_plain(GST_RECORD_UNWIND, count, 0) : 0;
}

/* The buffer that a video mixer's pad has drawn into the picture. */
__noinline int emit_use(__u64 pad)
{
	__u64 buffer =
		read_pointer(object_private(pad, ABI_MIXER_PAD_PRIVATE), ABI_MIXER_PRIVATE_BUFFER);

	return is_buffer(buffer) ? emit_buffer(GST_RECORD_USES, 0, buffer, 0, 0) : 0;
}

__noinline int emit_uses(__u64 mixer)
{
	__u64 at = read_pointer(mixer, ABI_ELEMENT_SINK_PADS);

	for (int i = 0; at && i < MAX_MIXER_PADS; i++, at = read_pointer(at, ABI_LIST_NEXT))
		emit_use(read_pointer(at, ABI_LIST_DATA));
	return 0;
}

static __always_inline __u64 sink_dropped(__u64 sink)
{
	return read_field(__u64, read_pointer(sink, ABI_BASE_SINK_PRIVATE),
			  ABI_SINK_PRIVATE_DROPPED);
}

/*
 * A sink with qos=false discards late buffers without a message. So its private count of dropped
 * buffers is read before the push, and compared afterwards.
 */
static __always_inline void lateness_begin(struct thread *thread, __u64 pad, __u64 stack)
{
	__u64 sink = object_parent(read_pointer(pad, ABI_PAD_PEER));

	if (thread->sink_push ||
	    read_field(int, read_pointer(sink, ABI_BASE_SINK_PRIVATE), ABI_SINK_PRIVATE_QOS))
		return;
	thread->sink_push = stack;
	thread->sink = sink;
	thread->sink_dropped = sink_dropped(sink);
}

static __always_inline void lateness_end(struct thread *thread)
{
	thread->sink_push = 0;
	if (sink_dropped(thread->sink) == thread->sink_dropped + 1)
		emit_plain(GST_RECORD_LATE, target.process, thread->sink);
}

/* @pulled is where the call will put its buffer, or zero for a push. Gives enum extra, or -1. */
static __always_inline int call_begin(const __u64 *registers, __u64 pulled)
{
	__u64 pad = ARG0(registers), stack = STACK(registers);
	struct context context;
	__u32 depth, extras;

	if (!context_get(&context))
		return -1;
	context.thread->sleep = context.thread->offer = 0;
	unwind(stack + 1);
	extras = link_prepare(context.id, pad) & ~EXTRA_NO_RETURN & 0xffff;
	if (extras & EXTRA_USES && !pulled)
		emit_uses(object_parent(pad));
	depth = context.thread->depth;
	if (depth >= MAX_DEPTH || !returns_expect(context.channel, registers, pulled))
		return extras | EXTRA_NO_RETURN;
	context.thread->stacks[depth % MAX_DEPTH] = stack;
	context.thread->depth++;
	if (extras & EXTRA_LATENESS && !pulled)
		lateness_begin(context.thread, pad, stack);
	return extras;
}

SEC("uprobe")
int on_push(const __u64 *registers)
{
	int extras = call_begin(registers, 0);

	if (extras >= 0)
		emit_buffer(GST_RECORD_PUSH, gst_record_link_id(ARG0(registers)), ARG1(registers),
			    extras, 0);
	return 0;
}

SEC("uprobe")
int on_push_list(const __u64 *registers)
{
	__u32 id = gst_record_link_id(ARG0(registers));
	__u64 list = ARG1(registers), last = 0;
	__u32 count = read_field(__u32, list, ABI_BUFFER_LIST_LENGTH);
	int extras = call_begin(registers, 0);

	if (extras < 0)
		return 0;
	if (count) {
		emit_list(GST_RECORD_ITEM, id, list, count - 1, extras & ~EXTRA_NO_RETURN, 0);
		last = read_pointer(read_pointer(list, ABI_BUFFER_LIST_BUFFERS),
				    (count - 1) * sizeof(__u64));
	}
	emit_buffer(GST_RECORD_PUSH, id, last, extras, 0);
	return 0;
}

SEC("uprobe")
int on_pull(const __u64 *registers)
{
	int extras = call_begin(registers, ARG3(registers));

	if (extras >= 0)
		emit_buffer(GST_RECORD_PULL, gst_record_link_id(ARG0(registers)), 0, extras, 0);
	return 0;
}

/*
 * The appsrc has returned without queuing the buffer. If it was full and discarded the buffer, the
 * result is EOS in some versions and OK in others.
 */
static __always_inline void offer_end(__u64 source, int result)
{
	if (!result || (result == ABI_FLOW_EOS && !bpf_map_lookup_elem(&ended, &source)))
		emit_plain(GST_RECORD_LEAK, target.process, source);
}

static __always_inline void leave(const __u64 *registers, __u64 stack, __u64 output)
{
	int result = RESULT(registers);
	struct context context;
	struct thread *thread;

	if (!context_get(&context))
		return;
	thread = context.thread;
	if (output == OUTPUT_PROBES) {
		emit_plain(GST_RECORD_PROBED, 0, 0);
		return;
	}
	if (thread->sleep == stack) {
		thread->sleep = 0;
		emit_plain(GST_RECORD_WAKE, 0, 0);
		return;
	}
	if (thread->offer == stack) {
		thread->offer = 0;
		offer_end(output, result);
		return;
	}
	unwind(stack);
	/*
	 * If this is not the innermost push or pull, it is a call whose buffer an appsrc has
	 * queued, or one that unwind() has forgotten. Neither needs a record.
	 */
	if (!thread->depth || thread->stacks[(thread->depth - 1) % MAX_DEPTH] != stack)
		return;
	thread->depth--;
	if (thread->sink_push == stack)
		lateness_end(thread);
	emit_buffer(GST_RECORD_RETURN, result, output && !result ? read_pointer(output, 0) : 0, 0,
		    0);
}

RETURNS_DEFINE(leave)

SEC("uprobe")
int on_event(const __u64 *registers)
{
	__u32 type = read_field(__u32, ARG1(registers), ABI_EVENT_TYPE);
	struct context context;

	if ((type != ABI_EVENT_EOS && type != ABI_EVENT_FLUSH_STOP) ||
	    !pad_is_source(ARG0(registers)) || !context_get(&context))
		return 0;
	link_prepare(context.id, ARG0(registers));
	emit_buffer(type == ABI_EVENT_EOS ? GST_RECORD_EOS : GST_RECORD_FLUSH,
		    gst_record_link_id(ARG0(registers)), 0, 0, 0);
	return 0;
}

SEC("uprobe")
int on_sleep(const __u64 *registers)
{
	struct context context;

	if (!context_get(&context) || !returns_expect(context.channel, registers, 0))
		return 0;
	context.thread->sleep = STACK(registers);
	emit_plain(GST_RECORD_SLEEP, 0, 0);
	return 0;
}

/* Whether any probe in @list is for one of these @types. */
__noinline int probes_want(__u64 list, __u32 types)
{
	__u64 hook = read_pointer(list, ABI_HOOKS_FIRST);

	for (int i = 0; hook && i < MAX_PAD_PROBES; i++, hook = read_pointer(hook, ABI_HOOK_NEXT))
		if (read_field(__u32, hook, ABI_HOOK_FLAGS) >> ABI_HOOK_USER_SHIFT & types)
			return true;
	return false;
}

/*
 * A pad runs its probes through g_hook_list_marshal(), whose data starts with the pad and the
 * probes' info.
 */
SEC("uprobe")
int on_probes(const __u64 *registers)
{
	__u64 list = ARG0(registers), pad = read_pointer(ARG3(registers), 0);
	__u32 type = read_field(__u32, read_pointer(ARG3(registers), sizeof(__u64)),
				ABI_PROBE_INFO_TYPE);
	struct context context;

	if (list == pad + ABI_PAD_PROBES && !(type & ABI_PROBE_BLOCKING) &&
	    probes_want(list, type & ABI_PROBE_BUFFERS) && context_get(&context) &&
	    returns_expect(context.channel, registers, OUTPUT_PROBES))
		emit_plain(GST_RECORD_PROBE, !pad_is_source(pad), 0);
	return 0;
}

SEC("uprobe")
int on_ask(const __u64 *registers)
{
	emit_plain(GST_RECORD_ASK, 0, 0);
	return 0;
}

SEC("uprobe")
int on_late(const __u64 *registers)
{
	emit_plain(GST_RECORD_LATE, target.process, ARG0(registers));
	return 0;
}

/* Queues also hold events, caps and much else. Gives whether @object was a buffer or a list. */
__noinline int emit_queued(__u32 kind, __u64 queue, __u64 object, __u64 caller)
{
	__u32 id = gst_record_queue_id(queue, target.process), extras = EXTRA_MEMORY | EXTRA_QUEUED;
	__u32 count = read_field(__u32, object, ABI_BUFFER_LIST_LENGTH);

	if (is_buffer(object)) {
		emit_buffer(kind, id, object, extras, caller);
		return true;
	}
	if (!count || count > read_field(__u32, object, ABI_BUFFER_LIST_CAPACITY) ||
	    !is_buffer(read_pointer(read_pointer(object, ABI_BUFFER_LIST_BUFFERS), 0)))
		return false;
	emit_list(kind, id, object, count, extras, caller);
	return true;
}

SEC("uprobe")
int on_put(const __u64 *registers)
{
	__u64 caller = CALLER(registers);
	const struct open_call *offer;
	struct context context;

	/* A buffer that the appsrc discards may go back to its pool's queue, in libgstreamer. */
	if (caller - target.code_start < target.code_end - target.code_start)
		return 0;
	if (!emit_queued(GST_RECORD_PUT, ARG0(registers), ARG1(registers), caller) ||
	    !context_get(&context))
		return 0;
	offer = bpf_map_lookup_elem(&open_calls, &context.thread->offer);
	if (offer)
		bpf_map_delete_elem(&ended, &offer->output);
	context.thread->offer = 0;
	return 0;
}

SEC("uprobe")
int on_get(const __u64 *registers)
{
	__u64 queue = ARG0(registers), head = read_field(__u32, queue, target.layout.queue_head);

	if (read_field(__u32, queue, target.layout.queue_length))
		emit_queued(
			GST_RECORD_GET, queue,
			read_pointer(read_pointer(queue, ABI_QUEUE_ITEMS), head * sizeof(__u64)),
			CALLER(registers));
	return 0;
}

/* Every way of giving an appsrc a buffer or a list ends in this function. */
SEC("uprobe")
int on_offer(const __u64 *registers)
{
	struct context context;

	if ((ARG1(registers) || read_field(__u32, ARG2(registers), ABI_BUFFER_LIST_LENGTH)) &&
	    context_get(&context) && returns_expect(context.channel, registers, ARG0(registers)))
		context.thread->offer = STACK(registers);
	return 0;
}

SEC("uprobe")
int on_offers_end(const __u64 *registers)
{
	__u64 source = ARG0(registers);

	bpf_map_update_elem(&ended, &source, &source, BPF_ANY);
	return 0;
}

static __always_inline __u32 change_kind(__u32 change)
{
	if (change == ABI_NULL_TO_READY)
		return GST_RECORD_READY;
	if (change == ABI_READY_TO_PAUSED)
		return GST_RECORD_START;
	if (change == ABI_PAUSED_TO_PLAYING)
		return GST_RECORD_PLAY;
	if (change == ABI_PLAYING_TO_PAUSED)
		return GST_RECORD_PAUSE;
	if (change == ABI_PAUSED_TO_READY)
		return GST_RECORD_HALT;
	return change == ABI_READY_TO_NULL ? GST_RECORD_STOP : 0;
}

SEC("uprobe")
int on_state(const __u64 *registers)
{
	__u32 kind = change_kind(ARG1(registers));
	__u64 element = ARG0(registers);
	struct context context;

	if (!kind || !context_get(&context))
		return 0;
	emit_plain(kind, target.process, element);
	/*
	 * Have every thread describe its links again. This must follow the record: the recorder
	 * forgets links when it reads that, and would otherwise forget new descriptions too.
	 */
	if (kind == GST_RECORD_START || kind == GST_RECORD_STOP)
		__sync_fetch_and_add(&generation, 1);
	if (kind == GST_RECORD_READY || kind == GST_RECORD_START) {
		bpf_map_delete_elem(&ended, &element);
		describe_element(context.id, element);
	}
	return 0;
}
