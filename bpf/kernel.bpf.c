// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * The programs behind --probe for the kernel's functions and tracepoints. They only report each
 * hit, and the recorder pairs begins with ends..
 */
#include "channel.h"
#include "fetch.h"
#include "interrupt.h"
#include "uapi/kernel_probes.h"

const volatile struct kernel_rule rule;

/* How many runs of on_tracepoint on this CPU have not been followed by on_every_hit yet. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u64);
} runs SEC(".maps");

static __always_inline void hit_start(struct probe_hit *hit, const struct channel_state *state,
				      const __u64 *registers)
{
	__u64 global = bpf_get_current_pid_tgid(), ids = channel_ids(state);

	__builtin_memset(hit, 0, sizeof(*hit));
	hit->time = channel_now(state);
	hit->stack = KERNEL_TASK(global, bpf_get_smp_processor_id());
	hit->role = rule.role;
	/*
	 * A task outside the recorder's pid namespace is reported without ids. Its global id could
	 * be mistaken for that of another task inside the namespace.
	 */
	if (!in_interrupt(registers) && !(state->namespace_inode && ids == global)) {
		hit->process = ids >> 32;
		hit->thread = ids;
	}
}

static __always_inline void hit_send(struct channel_state *state, struct probe_hit *hit, bool texts)
{
	channel_send(state, hit, texts ? sizeof(*hit) : offsetof(struct probe_hit, frame_text),
		     false);
}

SEC("kprobe")
int on_function(const __u64 *registers)
{
	struct channel_state *state = channel_get();
	struct probe_hit hit;

	if (!state)
		return 0;
	hit_start(&hit, state, registers);
	if (!fetch(registers, &rule.frame, &hit.frame, hit.frame_text, true))
		hit.flags |= PROBE_FRAME_UNREAD;
	if (!fetch(registers, &rule.stream, &hit.stream, hit.stream_text, true))
		hit.flags |= PROBE_STREAM_UNREAD;
	hit_send(state, &hit, rule.frame.is_text || rule.stream.is_text);
	return 0;
}

static __always_inline void
field_read(const char *record, const volatile struct kernel_field *field, __s64 *value, char *text)
{
	__u32 size = field->size, place = 0;
	const char *at = record + field->offset;
	__u64 word = 0;

	if (field->is_placed) {
		bpf_probe_read_kernel(&place, sizeof(place), at);
		at = (field->is_relative ? at + sizeof(place) : record) + (place & 0xffff);
		bpf_probe_read_kernel_str(text, PROBE_TEXT_SIZE, at);
	} else if (field->is_text) {
		/* An array that is full has no terminator. */
		bpf_probe_read_kernel_str(text, size < PROBE_TEXT_SIZE ? size + 1 : PROBE_TEXT_SIZE,
					  at);
	} else if (size && size <= sizeof(word)) {
		bpf_probe_read_kernel(&word, size, at);
		*value = fetch_extend(word, size, field->is_signed);
	}
}

static __always_inline __u64 *runs_get(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&runs, &zero);
}

/* It returns 1, since 0 would hide the event from perf and from every other tracer. */
SEC("tracepoint")
int on_tracepoint(const void *context)
{
	struct channel_state *state = channel_get();
	__u64 *count = runs_get();
	const __u64 *registers;
	struct probe_hit hit;
	const char *record;

	if (!state || !count)
		return 1;
	__sync_fetch_and_add(count, 1);
	/* The verifier allows no arithmetic on the context, but does on a copy of its address. */
	bpf_probe_read_kernel(&record, sizeof(record), &context);
	/* While a BPF program runs, the record's first word points to the saved registers. */
	bpf_probe_read_kernel(&registers, sizeof(registers), record);
	hit_start(&hit, state, registers);
	field_read(record, &rule.frame_field, &hit.frame, hit.frame_text);
	field_read(record, &rule.stream_field, &hit.stream, hit.stream_text);
	hit_send(state, &hit, rule.frame_field.is_text || rule.stream_field.is_text);
	return 1;
}

/*
 * The kernel silently skips on_tracepoint if the tracepoint fires while another BPF program is
 * running on that CPU, as often happens when an interrupt ends a job. This program runs after
 * on_tracepoint and is never skipped, so it counts each skipped hit as lost.
 */
SEC("raw_tracepoint")
int on_every_hit(const void *arguments)
{
	struct channel_state *state = channel_get();
	__u64 *count = runs_get();

	if (!state || !count)
		return 0;
	if (*count)
		__sync_fetch_and_add(count, -1);
	else
		channel_lose(state);
	return 0;
}
