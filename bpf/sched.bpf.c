// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * One record for each time that a traced thread was without a CPU. Nothing is kept of other
 * threads. The scheduler's own locks put a thread's switches and wake-ups in order.
 *
 * Each program gives 1, since zero would keep the event from everyone else who traces it.
 */
#include "channel.h"
#include "uapi/tracepoints.h"

#define CLONE_THREAD 0x10000
/* Of sched_switch's prev_state. With none of these, the thread was preempted. */
#define STATE_ASLEEP 0xff
#define STATE_DEAD 0x30

const volatile struct sched_layout layout;

/* The traced processes. The loader adds the first, and their children come and go here. */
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
	__type(value, struct sched_absence);
} absent SEC(".maps");

/* How many interrupts this CPU is in. What they wake is not woken by the thread under them. */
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
	struct sched_absence absence = { .left = channel_now(state), .thread = known_as };

	absence.woken = asleep ? 0 : absence.left;
	if (!bpf_map_update_elem(&absent, &thread, &absence, BPF_NOEXIST))
		return;
	/* The map is full, or the kernel skipped this program when the thread last came back. */
	channel_lose(state);
	bpf_map_update_elem(&absent, &thread, &absence, BPF_EXIST);
}

SEC("tracepoint")
int on_switch(const void *fields)
{
	struct channel_state *state = channel_get();
	struct sched_absence *absence;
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
	absence = bpf_map_lookup_elem(&absent, &next);
	if (absence) {
		absence->back = channel_now(state);
		channel_send(state, absence, sizeof(*absence), false);
		bpf_map_delete_elem(&absent, &next);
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

/* Unlike sched_wakeup, this runs where the waker does. */
SEC("tracepoint")
int on_waking(const void *fields)
{
	__u32 thread = field(fields, layout.waking_thread), *depth = interrupt_depth();
	struct sched_absence *absence = bpf_map_lookup_elem(&absent, &thread);
	struct channel_state *state = channel_get();

	if (absence && !absence->woken && state && depth && !*depth && current_is_traced(state))
		absence->waker = channel_ids(state);
	return 1;
}

SEC("tracepoint")
int on_wakeup(const void *fields)
{
	__u32 thread = field(fields, layout.woken_thread);
	struct sched_absence *absence = bpf_map_lookup_elem(&absent, &thread);
	const struct channel_state *state;

	if (absence && !absence->woken && (state = channel_get()))
		absence->woken = channel_now(state);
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
		/* One absence on record would make it seem to run from then on. */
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
