// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Uprobes on FFmpeg's libraries, which give one record for each call. One copy is loaded for each
 * process.
 *
 * An entry in "calls" is touched only by the thread that runs on its stack, and one in "outermost"
 * by its own thread. FFmpeg lets only one thread at a time use a graph.
 */
#include "ffmpeg_abi.h"
#include "returns.h"
#include "uapi/ffmpeg_probes.h"

#define SHORT_CALL __builtin_offsetof(struct ffmpeg_call, url)
#define NODES_PER_CALL 128
#define MAX_NODES 4096

const volatile struct ffmpeg_layout layout;

/* The records so far of the calls that have not returned, by stack pointer. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, MAX_OPEN_CALLS);
	__type(key, __u64);
	__uint(value_size, SHORT_CALL);
} calls SEC(".maps");

/* The stack pointer of each thread's latest call that was inside no other. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, MAX_OPEN_CALLS);
	__type(key, __u32);
	__type(value, __u64);
} outermost SEC(".maps");

/* How many filters of each graph have been described. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1024);
	__type(key, __u64);
	__type(value, __u32);
} graphs SEC(".maps");

static __always_inline void text_read(char *text, __u32 size, __u64 object, __u32 offset)
{
	bpf_probe_read_user_str(text, size, (void *)read_field(__u64, object, offset));
}

static __always_inline __u64 pads_size(__u64 count)
{
	/* The verifier must see the bound on the very register that is used. */
	barrier_var(count);
	return (count < FFMPEG_MAX_PADS ? count : FFMPEG_MAX_PADS) * sizeof(__u64);
}

static __always_inline void node_describe(struct ffmpeg_node *node, __u64 filter)
{
	__u64 inputs = read_field(__u64, filter, ABI_FILTER_INPUTS);
	__u64 outputs = read_field(__u64, filter, ABI_FILTER_OUTPUTS);
	__u64 link;

	node->object = filter;
	node->input_count = read_field(__u32, filter, ABI_FILTER_INPUT_COUNT);
	node->output_count = read_field(__u32, filter, ABI_FILTER_OUTPUT_COUNT);
	bpf_probe_read_user(node->inputs, pads_size(node->input_count), (void *)inputs);
	bpf_probe_read_user(node->outputs, pads_size(node->output_count), (void *)outputs);
	link = node->output_count ? node->outputs[0] : node->inputs[0];
	node->media = read_field(__u32, link, ABI_LINK_MEDIA);
	bpf_probe_read_user(node->time_base, sizeof(node->time_base),
			    (void *)(link + layout.link_time_base));
	text_read(node->name, sizeof(node->name), read_field(__u64, filter, ABI_FILTER_KIND),
		  ABI_KIND_NAME);
	text_read(node->expression, sizeof(node->expression),
		  read_field(__u64, filter, ABI_FILTER_PRIVATE), ABI_SETPTS_EXPRESSION);
}

/* From here and not by the recorder, which may come by when the process has gone. */
static __always_inline void graph_describe(struct channel_state *state, __u64 graph)
{
	__u32 count = read_field(__u32, graph, ABI_GRAPH_FILTER_COUNT), zero = 0;
	__u32 *done = bpf_map_lookup_elem(&graphs, &graph);

	if (!done && !bpf_map_update_elem(&graphs, &graph, &zero, BPF_ANY))
		done = bpf_map_lookup_elem(&graphs, &graph);
	if (!done || count > MAX_NODES)
		return;
#pragma nounroll
	for (int i = 0; i < NODES_PER_CALL && *done < count; i++) {
		struct ffmpeg_node *node = bpf_ringbuf_reserve(&ring, sizeof(*node), 0);
		__u64 filters = read_field(__u64, graph, ABI_GRAPH_FILTERS);

		/* Nothing is lost: the next call goes on from here. */
		if (!node)
			return;
		node->graph = graph;
		node->index = (*done)++;
		node->count = count;
		node_describe(node, read_field(__u64, filters, node->index * sizeof(__u64)));
		bpf_ringbuf_submit(node, channel_wakeup(state));
	}
}

static __always_inline void packet_describe(struct ffmpeg_call *call, __u64 packet)
{
	call->data = read_field(__u64, packet, ABI_PACKET_DATA);
	call->pts = read_field(__s64, packet, ABI_PACKET_PTS);
	call->stream_index = read_field(__u32, packet, ABI_PACKET_STREAM_INDEX);
	call->discard = read_field(__u32, packet, ABI_PACKET_FLAGS) & ABI_PACKET_DISCARD;
}

static __always_inline void frame_describe(struct ffmpeg_call *call, __u64 frame)
{
	call->data = read_field(__u64, frame, ABI_FRAME_SURFACE) ?:
			     read_field(__u64, frame, ABI_FRAME_DATA);
	call->pts = read_field(__s64, frame, ABI_FRAME_PTS);
	call->best_effort = read_field(__s64, frame, layout.frame_best_effort);
	call->tag = read_field(__u64, frame, layout.frame_opaque_ref);
	if (call->tag)
		call->tag = read_field(__u64, call->tag, ABI_REFERENCE_BUFFER);
	if (layout.frame_packet_size)
		call->packet_size = read_field(__u32, frame, layout.frame_packet_size);
	call->media = read_field(__u32, frame, ABI_FRAME_WIDTH) ? ABI_MEDIA_VIDEO : ABI_MEDIA_AUDIO;
}

static __always_inline bool is_nested(__u32 thread, __u64 stack)
{
	const __u64 *outer = bpf_map_lookup_elem(&outermost, &thread);
	const struct ffmpeg_call *call =
		outer && stack < *outer ? bpf_map_lookup_elem(&calls, outer) : NULL;

	/* Where the return address is on the stack, one that is gone shows that the call is over.
	 */
	return call && call->thread == thread &&
	       (!RETURN_POP || read_field(__u64, *outer, 0) == call->caller);
}

static __always_inline int enter(const __u64 *registers, __u8 function, __u64 item)
{
	struct channel_state *state = channel_get();
	struct ffmpeg_call fresh = { .function = function }, *call = &fresh;
	__u64 stack = STACK(registers);

	if (!state)
		return 0;
	call->thread = channel_ids(state);
	call->caller = CALLER(registers);
	call->nested = is_nested(call->thread, stack);
	call->object = ARG0(registers);
	if (function == FFMPEG_FREE)
		call->object = read_field(__u64, call->object, 0);
	else if (function == FFMPEG_FILTER_IN || function == FFMPEG_FILTER_OUT)
		call->graph = read_field(__u64, call->object, ABI_FILTER_GRAPH);
	else if (function == FFMPEG_FILTER_RUN)
		call->graph = call->object;
	if (function == FFMPEG_FREE || function == FFMPEG_CONFIGURE)
		bpf_map_delete_elem(&graphs, &call->object);
	/* What goes in is described now, since the call may take it over. */
	if (function == FFMPEG_SEND_PACKET && item)
		packet_describe(call, item);
	else if ((function == FFMPEG_SEND_FRAME || function == FFMPEG_FILTER_IN) && item)
		frame_describe(call, item);
	if (function >= FFMPEG_SEND_PACKET && function <= FFMPEG_RECEIVE_PACKET)
		call->media = read_field(__u32, call->object, ABI_CODEC_TYPE);

	call->begin = call->end = bpf_ktime_get_ns();
	call->lost = state->lost;
	if (function >= FFMPEG_OPEN)
		channel_send(state, call, SHORT_CALL, false);
	else if (!returns_expect(state, registers, item) ||
		 bpf_map_update_elem(&calls, &stack, call, BPF_ANY))
		channel_lose(state);
	else if (!call->nested)
		bpf_map_update_elem(&outermost, &call->thread, &stack, BPF_ANY);
	return 0;
}

#define ENTRY(name, function)                                       \
	SEC("uprobe")                                               \
	int name(const __u64 *registers)                            \
	{                                                           \
		return enter(registers, function, ARG1(registers)); \
	}

ENTRY(on_read, FFMPEG_READ)
ENTRY(on_send_packet, FFMPEG_SEND_PACKET)
ENTRY(on_receive_frame, FFMPEG_RECEIVE_FRAME)
ENTRY(on_send_frame, FFMPEG_SEND_FRAME)
ENTRY(on_receive_packet, FFMPEG_RECEIVE_PACKET)
ENTRY(on_filter_in, FFMPEG_FILTER_IN)
ENTRY(on_filter_out, FFMPEG_FILTER_OUT)
ENTRY(on_filter_run, FFMPEG_FILTER_RUN)
ENTRY(on_examine, FFMPEG_EXAMINE)
ENTRY(on_open, FFMPEG_OPEN)
ENTRY(on_flush, FFMPEG_FLUSH)
ENTRY(on_configure, FFMPEG_CONFIGURE)
ENTRY(on_free, FFMPEG_FREE)

/* The same as adding no frame. The graph may do all of its work then. */
SEC("uprobe")
int on_filter_close(const __u64 *registers)
{
	return enter(registers, FFMPEG_FILTER_IN, 0);
}

/* A frame that is only peeked at stays in the graph, and is counted when it is taken. */
SEC("uprobe")
int on_filter_out_flags(const __u64 *registers)
{
	return ARG2(registers) & ABI_SINK_PEEK ?
		       0 :
		       enter(registers, FFMPEG_FILTER_OUT, ARG1(registers));
}

static __always_inline void leave(const __u64 *registers, __u64 stack, __u64 item)
{
	const void *begun = bpf_map_lookup_elem(&calls, &stack);
	struct channel_state *state = channel_get();
	struct ffmpeg_call whole = { 0 }, *call = &whole;

	if (!state || !begun)
		return;
	__builtin_memcpy(call, (const struct ffmpeg_call *)begun, SHORT_CALL);
	bpf_map_delete_elem(&calls, &stack);
	call->end = bpf_ktime_get_ns();
	if (call->graph)
		graph_describe(state, call->graph);
	call->result = RESULT(registers);
	call->lost = state->lost;
	if (call->result >= 0) {
		if (call->function == FFMPEG_READ || call->function == FFMPEG_RECEIVE_PACKET)
			packet_describe(call, item);
		else if (call->function == FFMPEG_RECEIVE_FRAME ||
			 call->function == FFMPEG_FILTER_OUT)
			frame_describe(call, item);
	}
	if (call->function == FFMPEG_READ) {
		text_read(call->url, sizeof(call->url), call->object, layout.format_url);
		channel_send(state, call, sizeof(*call), false);
	} else {
		channel_send(state, call, SHORT_CALL, false);
	}
}

RETURNS_DEFINE(leave)
