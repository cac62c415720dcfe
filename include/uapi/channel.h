/* SPDX-License-Identifier: MIT */
/* What every BPF program shares with its loader, beside the ring. */
#ifndef UAPI_CHANNEL_H
#define UAPI_CHANNEL_H

#include <linux/types.h>

/* The one value of the map "channel". */
struct channel_state {
	/* The loader writes these. */
	/* The loader's pid namespace. The inode is zero for the initial one. */
	__u64 namespace_device;
	__u64 namespace_inode;
	__s64 time_offset; /* of its time namespace */
	__u64 resumes; /* how often the probes have been detached and attached again */
	__u32 wake_level; /* wake the recorder when the ring holds more bytes than this */
	__u32 enabled;
	/* The programs add to this. */
	__u64 lost;
};

/*
 * Sent by bpf/returns.h when it finds that it has missed a call's return. The recorder tells it
 * from the ring's other records by its size.
 */
struct missed_return {
	__u64 site; /* the function's address */
	__u64 caller; /* where it was to return to */
};

#endif
