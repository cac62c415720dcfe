/* SPDX-License-Identifier: MIT */
/* What bpf/user.bpf.c and its loader share. */
#ifndef UAPI_USER_PROBES_H
#define UAPI_USER_PROBES_H

#include <linux/types.h>

#define PROBE_MAX_STEPS 5
#define PROBE_TEXT_SIZE 96
#define PROBE_NO_REGISTER 0xff

enum probe_role {
	/* A call: its first instruction, a return instruction, and the one after the call. */
	PROBE_ENTRY,
	PROBE_EXIT,
	PROBE_RETURN_SITE,
	/* The two places of a probe whose stage begins at one place and ends at another. */
	PROBE_BEGIN,
	PROBE_END,
};

enum probe_flag {
	PROBE_ESCAPES = 1 << 0, /* the function may return through code that is not probed */
	PROBE_LOOPS = 1 << 1, /* it may jump back to its first instruction */
	PROBE_FRAME_UNREAD = 1 << 2,
	PROBE_STREAM_UNREAD = 1 << 3,
	/* The number was read as 64 bits, but may be narrower. */
	PROBE_FRAME_UNTYPED = 1 << 4,
	PROBE_STREAM_UNTYPED = 1 << 5,
};

/*
 * How to get a value: take base + index * scale, replace it by the word at each offset from it in
 * turn, and add the constant. Registers are indices into struct pt_regs.
 */
struct probe_fetch {
	__s64 constant;
	__s32 offsets[PROBE_MAX_STEPS];
	__u8 base, index, scale, steps;
	__u8 size; /* of the result in bytes, or zero if there is nothing to get */
	__u8 is_signed;
	__u8 is_text; /* the result is the address of a string */
	__u8 unused[5];
};

/* Each rule gets a copy of the program, which needs no attach cookies and so runs on Linux 5.10. */
struct probe_rule {
	struct probe_fetch frame, stream;
	__u32 role;
	__u32 flags;
	__u32 process; /* the id to report, or zero to ask the kernel */
	__u32 unused;
};

/*
 * One hit of a probe. To save room in the ring, an exit's record ends before @caller, and a record
 * without strings ends before @frame_text.
 */
struct probe_hit {
	__s64 time;
	__u64 stack; /* the stack pointer as it was at the entry */
	__u32 process, thread;
	__u32 lost; /* how many records have been lost so far */
	__u16 role, flags;

	__u64 caller, site;
	__s64 frame, stream;

	char frame_text[PROBE_TEXT_SIZE];
	char stream_text[PROBE_TEXT_SIZE];
};

#endif
