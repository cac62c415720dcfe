/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * How every BPF program sends records to the recorder: a ring buffer, and a map with the state that
 * it shares with its loader. The loader makes both maps, and may give the same ones to several
 * objects. Programs only ever add to "lost", atomically.
 */
#ifndef BPF_CHANNEL_H
#define BPF_CHANNEL_H

#include <linux/bpf.h>
#include <stdbool.h>
#include <stddef.h>

#include <bpf/bpf_helpers.h>

#include "uapi/channel.h"

/* libbpf has this from 0.8. */
#ifndef barrier_var
#define barrier_var(variable) __asm__ volatile("" : "+r"(variable))
#endif

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct channel_state);
} channel SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} ring SEC(".maps");

/* Reads a value from the traced process. Gives zero if that address cannot be read. */
#define read_field(type, object, offset)                                                     \
	({                                                                                   \
		type value_;                                                                 \
		bpf_probe_read_user(&value_, sizeof(value_), (void *)((object) + (offset))); \
		value_;                                                                      \
	})

/* NULL while nobody records. */
static __always_inline struct channel_state *channel_get(void)
{
	__u32 zero = 0;
	struct channel_state *state = bpf_map_lookup_elem(&channel, &zero);

	return state && state->enabled ? state : NULL;
}

/* Like bpf_get_current_pid_tgid(), but with the ids that a recorder in a container knows. */
static __always_inline __u64 channel_ids(const struct channel_state *state)
{
	struct bpf_pidns_info ids;

	if (state->namespace_inode &&
	    !bpf_get_ns_current_pid_tgid(state->namespace_device, state->namespace_inode, &ids,
					 sizeof(ids)))
		return (__u64)ids.tgid << 32 | ids.pid;
	return bpf_get_current_pid_tgid();
}

/* On the recorder's clock. Use it in place of bpf_ktime_get_ns(). */
static __always_inline __s64 channel_now(const struct channel_state *state)
{
	return (__s64)bpf_ktime_get_ns() + state->time_offset;
}

/* The recorder comes by regularly, so it is woken only when the ring is filling up. */
static __always_inline __u64 channel_wakeup(const struct channel_state *state)
{
	return bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) > state->wake_level ?
		       BPF_RB_FORCE_WAKEUP :
		       BPF_RB_NO_WAKEUP;
}

/* Counts a lost record. The kernel's ring buffer keeps no count of what did not fit. */
static __always_inline void channel_lose(struct channel_state *state)
{
	__sync_fetch_and_add(&state->lost, 1);
}

static __always_inline bool channel_send(struct channel_state *state, void *record, __u64 size,
					 bool urgent)
{
	if (!bpf_ringbuf_output(&ring, record, size,
				urgent ? BPF_RB_FORCE_WAKEUP : channel_wakeup(state)))
		return true;
	channel_lose(state);
	return false;
}

char LICENSE[] SEC("license") = "Dual BSD/GPL";

#endif
