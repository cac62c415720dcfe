/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Gets a value from a probed function's arguments, as a struct probe_fetch says. */
#ifndef BPF_FETCH_H
#define BPF_FETCH_H

#include "channel.h"
#include "uapi/user_probes.h"

static __always_inline __u64 register_read(const __u64 *registers, __u8 number)
{
	__u64 value = 0;

	if (number != PROBE_NO_REGISTER)
		bpf_probe_read_kernel(&value, sizeof(value), registers + number);
	return value;
}

static __always_inline __s64 fetch_extend(__u64 word, __u32 size, bool is_signed)
{
	__u32 shift = 64 - 8 * size;

	return is_signed ? (__s64)(word << shift) >> shift : (__s64)(word << shift >> shift);
}

/* A kernel function's argument may point into user memory, as in an ioctl's handler. */
static __always_inline bool memory_read(void *to, __u32 size, __u64 address, bool in_kernel)
{
	return (in_kernel && !bpf_probe_read_kernel(to, size, (void *)address)) ||
	       !bpf_probe_read_user(to, size, (void *)address);
}

static __always_inline bool string_read(char *to, __u64 address, bool in_kernel)
{
	return (in_kernel && bpf_probe_read_kernel_str(to, PROBE_TEXT_SIZE, (void *)address) > 0) ||
	       bpf_probe_read_user_str(to, PROBE_TEXT_SIZE, (void *)address) > 0;
}

/*
 * False if memory could not be read. If only the string itself was unreadable, @value has its
 * address, so that the recorder can try again.
 */
static __always_inline bool fetch(const __u64 *registers, const volatile struct probe_fetch *how,
				  __s64 *value, char *text, bool in_kernel)
{
	__u32 size = how->size;
	__u64 word;

	if (!size || size > sizeof(word))
		return true;
	word = register_read(registers, how->base) +
	       register_read(registers, how->index) * how->scale;
#pragma unroll
	for (int i = 0; i < PROBE_MAX_STEPS; i++)
		if (i < how->steps && !memory_read(&word, i + 1 == how->steps ? size : sizeof(word),
						   word + how->offsets[i], in_kernel))
			return false;
	*value = fetch_extend(word + how->constant, size, how->is_signed);
	return !how->is_text || string_read(text, *value, in_kernel);
}

#endif
