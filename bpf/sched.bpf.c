// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * One record for each time that a traced thread was without a CPU. Nothing is kept of other
 * threads. The scheduler's own locks put a thread's switches and wake-ups in order.
 *
 * Each program returns 1, since 0 would hide the event from every other tracer.
 */
#include "channel.h"
#include "uapi/tracepoints.h"

#define CLONE_THREAD 0x10000
/* Of sched_switch's prev_state. With none of these, the thread was preempted. */
#define STATE_ASLEEP 0xff
#define STATE_DEAD 0x30

const volatile struct sched_layout layout;

/*
 * The traced processes. The loader adds the first, and the programs here add their children and
 * remove those that exit.
 */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 8192);
	__type(key, __u32);
	__type(value, __u32);
} processes SEC(".maps");

/* Their threads that are not on a CPU. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 16384);
	__type(key, __u32);
	__type(value, struct sched_off_cpu);
} off_cpu SEC(".maps");

/*
 * How many interrupt handlers this CPU is in. A wake-up from a handler must not be credited to the
 * thread that it interrupted.
 */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} interrupts SEC(".maps");

static __always_inline __u32 *interrupt_depth(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&interrupts, &zero);
}

static __always_inline __u32 field(const void *fields, __u32 offset)
{
	__u32 value;

	bpf_probe_read_kernel(&value, sizeof(value), fields + offset);
	return value;
}

static __always_inline bool current_is_traced(const struct channel_state *state)
{
	__u32 process = bpf_get_current_pid_tgid() >> 32;

	if (bpf_map_lookup_elem(&processes, &process))
		return true;
	if (!state->namespace_inode)
		return false;
	process = channel_ids(state) >> 32 | SCHED_LOCAL_ID;
	return bpf_map_lookup_elem(&processes, &process);
}

static __always_inline void leave(struct channel_state *state, __u32 thread, __u32 known_as,
				  bool asleep)
{
	struct sched_off_cpu interval = { .left = channel_now(state), .thread = known_as };

	interval.woken = asleep ? 0 : interval.left;
	if (!bpf_map_update_elem(&off_cpu, &thread, &interval, BPF_NOEXIST))
		return;
	/* The map is full, or the kernel skipped this program when the thread last came back. */
	channel_lose(state);
	bpf_map_update_elem(&off_cpu, &thread, &interval, BPF_EXIST);
}

SEC("tracepoint")
int on_switch(const void *fields)
{
	struct channel_state *state = channel_get();
	struct sched_off_cpu *interval;
	__u32 next, previous_state, *depth = interrupt_depth();

	if (!state || !depth)
		return 1;
	/* In case an exit was missed, or a soft interrupt has been preempted. */
	*depth = 0;
	if (current_is_traced(state)) {
		previous_state = field(fields, layout.previous_state);
		if (!(previous_state & STATE_DEAD))
			leave(state, bpf_get_current_pid_tgid(), channel_ids(state),
			      previous_state & STATE_ASLEEP);
	}
	next = field(fields, layout.next_thread);
	interval = bpf_map_lookup_elem(&off_cpu, &next);
	if (interval) {
		interval->back = channel_now(state);
		channel_send(state, interval, sizeof(*interval), false);
		bpf_map_delete_elem(&off_cpu, &next);
	}
	return 1;
}

SEC("tracepoint")
int on_interrupt(const void *fields)
{
	__u32 *depth = interrupt_depth();

	if (depth)
		++*depth;
	return 1;
}

SEC("tracepoint")
int on_interrupt_end(const void *fields)
{
	__u32 *depth = interrupt_depth();

	if (depth && *depth)
		--*depth;
	return 1;
}

/* Unlike sched_wakeup, sched_waking runs in the context of the thread that does the waking. */
SEC("tracepoint")
int on_waking(const void *fields)
{
	__u32 thread = field(fields, layout.waking_thread), *depth = interrupt_depth();
	struct sched_off_cpu *interval = bpf_map_lookup_elem(&off_cpu, &thread);
	struct channel_state *state = channel_get();

	if (interval && !interval->woken && state && depth && !*depth && current_is_traced(state))
		interval->waker = channel_ids(state);
	return 1;
}

SEC("tracepoint")
int on_wakeup(const void *fields)
{
	__u32 thread = field(fields, layout.woken_thread);
	struct sched_off_cpu *interval = bpf_map_lookup_elem(&off_cpu, &thread);
	const struct channel_state *state;

	if (interval && !interval->woken && (state = channel_get()))
		interval->woken = channel_now(state);
	return 1;
}

SEC("tracepoint")
int on_new_task(const void *fields)
{
	struct channel_state *state = channel_get();
	__u32 thread = field(fields, layout.new_thread);

	if (!state)
		return 1;
	if (!current_is_traced(state)) {
		/* The id may have been that of a traced process. */
		bpf_map_delete_elem(&processes, &thread);
		return 1;
	}
	if (!(field(fields, layout.clone_flags) & CLONE_THREAD) &&
	    bpf_map_update_elem(&processes, &thread, &thread, BPF_ANY)) {
		/*
		 * The map is full, so the new process cannot be followed. Record nothing of it:
		 * after a single record it would seem to be on a CPU for ever.
		 */
		channel_lose(state);
		return 1;
	}
	/* In a container, its id is not known until it runs. */
	if (!state->namespace_inode)
		leave(state, thread, thread, false);
	return 1;
}

/* A process's first thread is freed last, even if it exits first. */
SEC("tracepoint")
int on_free(const void *fields)
{
	__u32 thread = field(fields, layout.freed_thread);

	bpf_map_delete_elem(&processes, &thread);
	return 1;
}
