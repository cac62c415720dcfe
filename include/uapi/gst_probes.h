/* SPDX-License-Identifier: MIT */
/* What bpf/gst.bpf.c and its loader share. */
#ifndef UAPI_GST_PROBES_H
#define UAPI_GST_PROBES_H

#include "uapi/gst_record.h"

/* The one value of the map "control". */
struct gst_probe_control {
	/* The loader writes these. */
	__u64 ghost_function; /* the address of gst_proxy_pad_iterate_internal_links_default() */
	__u32 process;
	__u32 unused;
	/* The probes add to this. */
	__u64 generation;
};

struct gst_probe_record {
	__s64 time;
	__s64 key;
	__u32 thread;
	__u32 id;
	__u32 arg;
	__u16 unused;
	__u8 kind;
	__u8 flags;
};

/* A GST_RECORD_LINK brings its description along whole. */
struct gst_probe_link {
	struct gst_probe_record record;
	union gst_link_chunks link;
};

#endif
