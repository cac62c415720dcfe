// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Uprobes on FFmpeg's libraries, which give the records of uapi/ffmpeg_record.h, each preceded by a
 * struct ffmpeg_stamp. One copy is loaded for each process. The loader leaves out the libraries'
 * own calls.
 *
 * An entry in "calls" is touched only by the thread that runs on its stack, and one in "outermost"
 * by its own thread. FFmpeg lets only one thread at a time use an object.
 */
#include "returns.h"

#define ffmpeg_field read_field
#define ffmpeg_bytes(to, size, object, offset) \
	bpf_probe_read_user(to, size, (void *)((object) + (offset)))
#define ffmpeg_text(to, size, object) bpf_probe_read_user_str(to, size, (void *)(object))

#include "uapi/ffmpeg_reader.h"

#define NODES_PER_CALL 128
#define MAX_NODES 4096

#define STAMPED(type)                      \
	struct {                           \
		struct ffmpeg_stamp stamp; \
		type record;               \
	}

const volatile struct ffmpeg_layout layout;

struct begun_call {
	struct ffmpeg_stamp stamp;
	struct ffmpeg_arguments arguments;
	__u64 site;
	__u64 function;
};

/* The calls that have not returned, by stack pointer. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, MAX_OPEN_CALLS);
	__type(key, __u64);
	__type(value, struct begun_call);
} calls SEC(".maps");

/* The stack pointer of each thread's latest call that was inside no other. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, MAX_OPEN_CALLS);
	__type(key, __u32);
	__type(value, __u64);
} outermost SEC(".maps");

/* How many names of each object have been sent: one, or for a graph, one for each filter. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 4096);
	__type(key, __u64);
	__type(value, __u32);
} described SEC(".maps");

/*
 * Any object may have been replaced while the probes were detached, so the key changes each time
 * that they are attached again.
 */
static __always_inline __u64 described_key(const struct channel_state *state, __u64 object)
{
	return object ^ (__u64)state->resumes << 48;
}

static __always_inline void described_forget(const struct channel_state *state, __u64 object)
{
	__u64 key = described_key(state, object);

	bpf_map_delete_elem(&described, &key);
}

static __always_inline __u32 *described_count(const struct channel_state *state, __u64 object)
{
	__u64 key = described_key(state, object);
	__u32 *count = bpf_map_lookup_elem(&described, &key), zero = 0;

	if (!count && !bpf_map_update_elem(&described, &key, &zero, BPF_ANY))
		count = bpf_map_lookup_elem(&described, &key);
	return count;
}

static __always_inline __u64 pads_size(__u64 count)
{
	/* The verifier must see the bound on the very register that is used. */
	barrier_var(count);
	return (count < FFMPEG_MAX_PADS ? count : FFMPEG_MAX_PADS) * sizeof(__u64);
}

/*
 * Sends a record for each filter of @graph. The recorder cannot read the graph itself, since the
 * process may have exited by the time that it looks.
 */
static __always_inline void graph_describe(struct channel_state *state,
					   const struct ffmpeg_stamp *stamp, __u64 graph)
{
	__u32 count = read_field(__u32, graph, layout.graph_filter_count);
	__u32 *done = described_count(state, graph);

	if (!done || count > MAX_NODES)
		return;
#pragma nounroll
	for (int i = 0; i < NODES_PER_CALL && *done < count; i++) {
		STAMPED(struct ffmpeg_node) *sent = bpf_ringbuf_reserve(&ring, sizeof(*sent), 0);
		struct ffmpeg_node *node;
		unsigned long links[2];

		/* Nothing is lost: the next call goes on from here. */
		if (!sent)
			return;
		sent->stamp = *stamp;
		node = &sent->record;
		ffmpeg_read_node(&layout, node, graph, (*done)++, links);
		bpf_probe_read_user(node->inputs, pads_size(node->input_count), (void *)links[0]);
		bpf_probe_read_user(node->outputs, pads_size(node->output_count), (void *)links[1]);
		bpf_ringbuf_submit(sent, channel_wakeup(state));
	}
}

static __always_inline void object_describe(struct channel_state *state,
					    const struct begun_call *call, __u8 function)
{
	__u32 *done = function == FFMPEG_OPEN_INPUT ?
			      NULL :
			      described_count(state, call->arguments.object);
	STAMPED(struct ffmpeg_name) * sent;

	if (done && *done)
		return;
	sent = bpf_ringbuf_reserve(&ring, sizeof(*sent), 0);
	if (!sent)
		return;
	sent->stamp = call->stamp;
	ffmpeg_read_name(&layout, &sent->record, function, &call->arguments);
	bpf_ringbuf_submit(sent, channel_wakeup(state));
	if (done)
		*done = 1;
}

/* The call of this thread that the code at @stack is inside, or NULL. */
static __always_inline const struct begun_call *outer_call(__u32 thread, __u64 stack)
{
	const __u64 *outer = bpf_map_lookup_elem(&outermost, &thread);
	const struct begun_call *call =
		outer && stack < *outer ? bpf_map_lookup_elem(&calls, outer) : NULL;

	/*
	 * On x86-64 a call's return address is on the stack. If that word has been overwritten, the
	 * call is over, although its return was not seen.
	 */
	if (!call || call->stamp.thread != thread ||
	    (RETURN_POP && read_field(__u64, *outer, 0) != call->stamp.caller))
		return NULL;
	return call;
}

/*
 * Whether another probed function has reached this one by a tail call, as av_buffersrc_add_frame()
 * does. The two are reported as one call.
 */
static __always_inline bool was_jumped_to(const struct begun_call *call, __u64 stack)
{
	const struct begun_call *first = bpf_map_lookup_elem(&calls, &stack);

	return first && first->stamp.caller == call->stamp.caller && first->site != call->site &&
	       first->function == call->function;
}

static __always_inline bool is_wanted(__u8 function, const struct begun_call *outer)
{
	if (function == FFMPEG_KEEP_PACKET)
		return outer && outer->function == FFMPEG_PROBE;
	return function != FFMPEG_OPEN_FILE || (outer && ffmpeg_writes(outer->function));
}

static __always_inline int enter(const __u64 *registers, __u8 function, __u64 object, __u64 item,
				 __s64 target)
{
	struct begun_call call = { .arguments = { object, item, target },
				   .site = SITE(registers),
				   .function = function };
	STAMPED(struct ffmpeg_call) sent = { .record.head.function = function };
	struct channel_state *state = channel_get();
	const struct begun_call *outer;
	__u64 stack = STACK(registers);

	if (!state)
		return 0;
	call.stamp.thread = channel_ids(state);
	call.stamp.caller = CALLER(registers);
	outer = outer_call(call.stamp.thread, stack);
	if (!is_wanted(function, outer) || was_jumped_to(&call, stack))
		return 0;
	call.stamp.nested = !!outer;
	call.stamp.lost = state->lost;
	call.stamp.time = channel_now(state);

	ffmpeg_read_entry(&layout, &sent.record, &call.arguments);
	if (ffmpeg_renews(function))
		described_forget(state, object);
	if (ffmpeg_has_name(function))
		object_describe(state, &call, function);
	if (function >= FFMPEG_FILTER_IN && function <= FFMPEG_FILTER_RUN)
		graph_describe(state, &call.stamp, sent.record.graph);
	if (ffmpeg_reports_return(function)) {
		if (!returns_expect(state, registers, item) ||
		    bpf_map_update_elem(&calls, &stack, &call, BPF_ANY)) {
			channel_lose(state);
			return 0;
		}
		if (!outer)
			bpf_map_update_elem(&outermost, &call.stamp.thread, &stack, BPF_ANY);
	}
	sent.stamp = call.stamp;
	sent.stamp.lost = state->lost;
	channel_send(state, &sent, sizeof(sent), false);
	return 0;
}

#define ENTRY(name, function, object, item)                         \
	SEC("uprobe")                                               \
	int name(const __u64 *registers)                            \
	{                                                           \
		return enter(registers, function, object, item, 0); \
	}
#define PLAIN_ENTRY(name, function) ENTRY(name, function, ARG0(registers), ARG1(registers))

PLAIN_ENTRY(on_open_input, FFMPEG_OPEN_INPUT)
PLAIN_ENTRY(on_probe, FFMPEG_PROBE)
PLAIN_ENTRY(on_read, FFMPEG_READ)
PLAIN_ENTRY(on_send_packet, FFMPEG_SEND_PACKET)
PLAIN_ENTRY(on_receive_frame, FFMPEG_RECEIVE_FRAME)
PLAIN_ENTRY(on_send_frame, FFMPEG_SEND_FRAME)
PLAIN_ENTRY(on_receive_packet, FFMPEG_RECEIVE_PACKET)
PLAIN_ENTRY(on_filter_in, FFMPEG_FILTER_IN)
PLAIN_ENTRY(on_filter_out, FFMPEG_FILTER_OUT)
PLAIN_ENTRY(on_filter_run, FFMPEG_FILTER_RUN)
PLAIN_ENTRY(on_write_header, FFMPEG_WRITE_HEADER)
PLAIN_ENTRY(on_write, FFMPEG_WRITE)
PLAIN_ENTRY(on_write_interleaved, FFMPEG_WRITE_INTERLEAVED)
PLAIN_ENTRY(on_write_trailer, FFMPEG_WRITE_TRAILER)
PLAIN_ENTRY(on_open_codec, FFMPEG_OPEN_CODEC)
PLAIN_ENTRY(on_flush, FFMPEG_FLUSH)
PLAIN_ENTRY(on_configure, FFMPEG_CONFIGURE)
PLAIN_ENTRY(on_free_object, FFMPEG_FREE)
PLAIN_ENTRY(on_open_file, FFMPEG_OPEN_FILE)
ENTRY(on_free, FFMPEG_FREE, read_field(__u64, ARG0(registers), 0), 0)
/* Closing a source is reported like adding a NULL frame. The graph may do all its work then. */
ENTRY(on_filter_close, FFMPEG_FILTER_IN, ARG0(registers), 0)
/* The packet comes after one pointer to the list, or in FFmpeg 4 after two. */
ENTRY(on_list_put, FFMPEG_KEEP_PACKET, 0, ARG1(registers))
ENTRY(on_old_list_put, FFMPEG_KEEP_PACKET, 0, ARG2(registers))
ENTRY(on_make_refcounted, FFMPEG_KEEP_PACKET, 0, ARG0(registers))

SEC("uprobe")
int on_new_stream(const __u64 *registers)
{
	return read_field(__u64, ARG0(registers), layout.format_muxer) ?
		       enter(registers, FFMPEG_ADD_OUTPUT_STREAM, ARG0(registers), 0, 0) :
		       0;
}

/* A frame that is only peeked at stays in the graph, and is counted when it is taken. */
SEC("uprobe")
int on_filter_out_flags(const __u64 *registers)
{
	return ARG2(registers) & FFMPEG_SINK_PEEK ?
		       0 :
		       enter(registers, FFMPEG_FILTER_OUT, ARG0(registers), ARG1(registers), 0);
}

SEC("uprobe")
int on_seek_frame(const __u64 *registers)
{
	return enter(registers, FFMPEG_SEEK, ARG0(registers), ARG1(registers),
		     ffmpeg_seek_target(ARG2(registers), ARG3(registers)));
}

SEC("uprobe")
int on_seek_file(const __u64 *registers)
{
	return enter(registers, FFMPEG_SEEK, ARG0(registers), ARG1(registers),
		     ffmpeg_seek_target(ARG3(registers), ARG5(registers)));
}

static __always_inline void output_count(struct channel_state *state,
					 const struct ffmpeg_stamp *stamp, __u64 format)
{
	STAMPED(struct ffmpeg_written) *sent = bpf_ringbuf_reserve(&ring, sizeof(*sent), 0);

	if (!sent) {
		channel_lose(state);
		return;
	}
	sent->stamp = *stamp;
	ffmpeg_read_written(&layout, &sent->record, format);
	bpf_ringbuf_submit(sent, channel_wakeup(state));
}

static __always_inline void leave(const __u64 *registers, __u64 stack, __u64 item)
{
	const struct begun_call *call = bpf_map_lookup_elem(&calls, &stack);
	struct channel_state *state = channel_get();
	STAMPED(struct ffmpeg_call) sent = { 0 };

	if (!state || !call)
		return;
	sent.stamp = call->stamp;
	sent.stamp.time = channel_now(state);
	sent.stamp.lost = state->lost;
	sent.record.head.function = call->function;
	sent.record.head.result = RESULT(registers);
	ffmpeg_read_return(&layout, &sent.record, &call->arguments);
	if (call->function == FFMPEG_OPEN_INPUT)
		described_forget(state, sent.record.head.object);
	if (ffmpeg_interleaves(&layout, call->function, call->arguments.object))
		output_count(state, &sent.stamp, call->arguments.object);
	sent.stamp.lost = state->lost;
	channel_send(state, &sent, sizeof(sent), false);
	bpf_map_delete_elem(&calls, &stack);
}

RETURNS_DEFINE(leave)
