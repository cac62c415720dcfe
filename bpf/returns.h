/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Pairs the entries of hooked functions with their returns; user/source/bpf/hooks.h places both.
 * A call is known by its stack pointer, which is the same at its entry and at a return instruction.
 * That holds on any stack, and a call that is unwound simply never returns.
 *
 * A call's entry in "open_calls" is touched only by the thread that runs on its stack.
 */
#ifndef BPF_RETURNS_H
#define BPF_RETURNS_H

#include "channel.h"
#include "registers.h"

/*
 * The entry of a call that never returns stays until another call has the same stack pointer, or
 * until the map is full and evicts it.
 */
#define MAX_OPEN_CALLS 4096

struct open_call {
	struct missed_return where;
	__u64 output; /* passed on to the handler of its return, such as where it puts a buffer */
};

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, MAX_OPEN_CALLS);
	__type(key, __u64);
	__type(value, struct open_call);
} open_calls SEC(".maps");

static __always_inline bool returns_expect(struct channel_state *state, const __u64 *registers,
					   __u64 output)
{
	struct open_call call = { { SITE(registers), CALLER(registers) }, output }, *old;
	__u64 stack = STACK(registers);

	old = bpf_map_lookup_elem(&open_calls, &stack);
	if (!old)
		return !bpf_map_update_elem(&open_calls, &stack, &call, BPF_ANY);
	/*
	 * A call with this stack pointer is still open. With the same caller and another function,
	 * this is a tail call. Otherwise the old call's return was missed, and the recorder is
	 * told.
	 */
	if (old->where.caller == call.where.caller && old->where.site != call.where.site)
		call.where.site = old->where.site;
	else
		channel_send(state, &old->where, sizeof(old->where), true);
	*old = call;
	return true;
}

/* Defines the two programs that call @handle(registers, stack, output) when a call returns. */
#define RETURNS_DEFINE(handle)                                                           \
	static __always_inline int returns_take(const __u64 *registers, __u64 stack)     \
	{                                                                                \
		const struct open_call *call = bpf_map_lookup_elem(&open_calls, &stack); \
                                                                                         \
		if (call) {                                                              \
			handle(registers, stack, call->output);                          \
			bpf_map_delete_elem(&open_calls, &stack);                        \
		}                                                                        \
		return 0;                                                                \
	}                                                                                \
	SEC("uprobe") int on_exit(const __u64 *registers)                                \
	{                                                                                \
		return returns_take(registers, STACK(registers));                        \
	}                                                                                \
	SEC("uprobe") int on_caller(const __u64 *registers)                              \
	{                                                                                \
		return returns_take(registers, STACK(registers) - RETURN_POP);           \
	}

#endif
