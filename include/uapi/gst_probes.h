/* SPDX-License-Identifier: MIT */
/* What bpf/gst.bpf.c and its loader share. */
#ifndef UAPI_GST_PROBES_H
#define UAPI_GST_PROBES_H

#include "uapi/gst_record.h"

/* The offsets in GStreamer's private structs that have changed from one version to another. */
struct gst_layout {
	__u32 buffer_memory_count; /* the memories follow it */
	__u32 memory_data;
	__u32 structure_fields;
	__u32 fields_in_array; /* @structure_fields points to a GArray, and not to the fields */
	__u32 field_size, field_value;
	__u32 queue_head, queue_length;
};

/* Constants of the programs, for one process. */
struct gst_probe_target {
	__u64 code_start, code_end; /* of libgstreamer */
	__u64 ghost_function; /* the address of gst_proxy_pad_iterate_internal_links_default() */
	__u32 process;
	__u32 unused;
	struct gst_layout layout;
};

/* Which records of uapi/gst_record.h come with the one in a struct gst_probe_record. */
enum gst_probe_extra {
	GST_PROBE_HEAD = 1 << 0,
	GST_PROBE_MEMORY = 1 << 1,
};

struct gst_probe_record {
	__s64 time;
	__s64 key;
	__u32 thread;
	__u32 id;
	__u32 arg;
	__u8 kind;
	__u8 flags;
	__u16 extras;
	/* Of its buffer. */
	__u64 memory;
	__u32 size;
	__u8 head[GST_RECORD_HEAD_SIZE];
	__u64 caller; /* of a PUT or a GET, which may be for any queue of the process */
};

/* A GST_RECORD_ELEMENT or a GST_RECORD_LINK brings its description along whole. */
struct gst_probe_description {
	struct gst_probe_record record;
	union gst_description description;
};

#endif
