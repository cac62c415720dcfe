/* SPDX-License-Identifier: MIT */
/* What every BPF program shares with its loader, beside the ring. */
#ifndef UAPI_CHANNEL_H
#define UAPI_CHANNEL_H

#include <linux/types.h>

/* The one value of the map "channel". */
struct channel_state {
	/* The loader writes these. */
	__u64 namespace_device; /* of its pid namespace; the inode is zero for the first one */
	__u64 namespace_inode;
	__s64 time_offset; /* of its time namespace */
	__u64 resumes; /* how often the probes have been put back in, having missed calls */
	__u32 wake_level; /* bytes in the ring */
	__u32 enabled;
	/* The programs add to this. */
	__u64 lost;
};

/* A record of bpf/returns.h, which its size tells from others: a call was not seen to return. */
struct missed_return {
	__u64 site; /* the function's address */
	__u64 caller; /* where it was to return to */
};

#endif
