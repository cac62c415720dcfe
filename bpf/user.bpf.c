// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * The program behind --probe. It keeps no state: the recorder pairs entries with exits. The rule is
 * a constant to the verifier, which removes whatever it does not ask for.
 */
#include "channel.h"
#include "registers.h"
#include "uapi/user_probes.h"

#define KNOWN_CALLERS 256

const volatile struct probe_rule rule;

/* A cache, so a race costs no more than a needless wake-up. */
static __u64 known_callers[KNOWN_CALLERS];

static __always_inline __u64 register_read(const __u64 *registers, __u8 number)
{
	__u64 value = 0;

	if (number != PROBE_NO_REGISTER)
		bpf_probe_read_kernel(&value, sizeof(value), registers + number);
	return value;
}

/* False if memory could not be read. If that was only the string, @value has its address. */
static __always_inline bool fetch(const __u64 *registers, const volatile struct probe_fetch *how,
				  __s64 *value, char *text)
{
	__u32 size = how->size, shift = 64 - 8 * size;
	__u64 word;

	if (!size || size > sizeof(word))
		return true;
	word = register_read(registers, how->base) +
	       register_read(registers, how->index) * how->scale;
#pragma unroll
	for (int i = 0; i < PROBE_MAX_STEPS; i++)
		if (i < how->steps &&
		    bpf_probe_read_user(&word, i + 1 == how->steps ? size : sizeof(word),
					(void *)(word + how->offsets[i])))
			return false;
	word = (word + how->constant) << shift;
	*value = how->is_signed ? (__s64)word >> shift : (__s64)(word >> shift);
	return !how->is_text || bpf_probe_read_user_str(text, PROBE_TEXT_SIZE, (void *)*value) > 0;
}

/* The recorder must probe a new caller before the call returns there. */
static __always_inline bool caller_is_new(const struct probe_hit *hit)
{
	__u64 caller = hit->caller ^ (__u64)hit->process << 40;
	__u64 *known = &known_callers[caller * 0x9e3779b97f4a7c15ULL >> 56];

	if (*known == caller)
		return false;
	*known = caller;
	return true;
}

SEC("uprobe")
int on_hit(const __u64 *registers)
{
	struct channel_state *state = channel_get();
	__u64 size = offsetof(struct probe_hit, frame_text), ids;
	struct probe_hit hit;
	bool urgent = false;

	if (!state)
		return 0;
	ids = channel_ids(state);
	hit.time = channel_now(state);
	hit.stack = STACK(registers) - (rule.role == PROBE_RETURN_SITE ? RETURN_POP : 0);
	hit.process = rule.process ?: ids >> 32;
	hit.thread = ids;
	hit.lost = state->lost;
	hit.role = rule.role;
	hit.flags = rule.flags;
	if (rule.role == PROBE_EXIT || rule.role == PROBE_RETURN_SITE) {
		channel_send(state, &hit, offsetof(struct probe_hit, caller), false);
		return 0;
	}

	hit.site = SITE(registers);
	hit.caller = rule.flags ? CALLER(registers) : 0;
	hit.frame = hit.stream = 0;
	if (rule.flags & PROBE_ESCAPES)
		urgent = caller_is_new(&hit);
	if (rule.frame.is_text || rule.stream.is_text) {
		__builtin_memset(hit.frame_text, 0, sizeof(hit.frame_text));
		__builtin_memset(hit.stream_text, 0, sizeof(hit.stream_text));
		size = sizeof(hit);
	}
	if (!fetch(registers, &rule.frame, &hit.frame, hit.frame_text))
		hit.flags |= PROBE_FRAME_UNREAD;
	if (!fetch(registers, &rule.stream, &hit.stream, hit.stream_text))
		hit.flags |= PROBE_STREAM_UNREAD;
	channel_send(state, &hit, size,
		     urgent || hit.flags & (PROBE_FRAME_UNREAD | PROBE_STREAM_UNREAD));
	return 0;
}
