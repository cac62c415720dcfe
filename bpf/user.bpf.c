// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * The program behind --probe. It keeps no state: the recorder pairs entries with exits. The rule is
 * a constant to the verifier, which removes whatever it does not ask for.
 */
#include "channel.h"
#include "fetch.h"
#include "registers.h"
#include "uapi/user_probes.h"

#define KNOWN_CALLERS 256

const volatile struct probe_rule rule;

/* A cache, so a race costs no more than a needless wake-up. */
static __u64 known_callers[KNOWN_CALLERS];

/*
 * Some functions return through code that has no probe, so the recorder puts one at each caller's
 * return address. For a new caller it is woken at once, to do that before the call returns.
 */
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
	hit.caller = rule.flags & (PROBE_ESCAPES | PROBE_LOOPS) ? CALLER(registers) : 0;
	hit.frame = hit.stream = 0;
	if (rule.flags & PROBE_ESCAPES)
		urgent = caller_is_new(&hit);
	if (rule.frame.is_text || rule.stream.is_text) {
		__builtin_memset(hit.frame_text, 0, sizeof(hit.frame_text));
		__builtin_memset(hit.stream_text, 0, sizeof(hit.stream_text));
		size = sizeof(hit);
	}
	if (!fetch(registers, &rule.frame, &hit.frame, hit.frame_text, false))
		hit.flags |= PROBE_FRAME_UNREAD;
	if (!fetch(registers, &rule.stream, &hit.stream, hit.stream_text, false))
		hit.flags |= PROBE_STREAM_UNREAD;
	channel_send(state, &hit, size,
		     urgent || hit.flags & (PROBE_FRAME_UNREAD | PROBE_STREAM_UNREAD));
	return 0;
}
