/* SPDX-License-Identifier: MIT */
/*
 * Reads the elements of a running pipeline directly from the process's memory. No probe fires in an
 * element that passes no buffers, so it would otherwise be unknown.
 */
#ifndef SOURCE_BPF_GST_SCAN_H
#define SOURCE_BPF_GST_SCAN_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "uapi/gst_probes.h"

struct gst_scan {
	const struct gst_probe_target *target;
	/* Gets records without their time, and with a thread only if they are about one. */
	void (*take)(void *context, struct gst_probe_description *found);
	void *context;
	/* Gives true only the first time that it is called for a pipeline. */
	bool (*is_new)(void *context, uint64_t pipeline);
};

/* Describe @pipeline and all that is in it, bins before their children. */
void gst_scan_pipeline(const struct gst_scan *scan, __u64 pipeline);

/* The process's descriptor of the UDP socket that @element is a source for, or -1. */
int gst_scan_socket(const struct gst_scan *scan, __u64 element);

struct gst_silent_thread {
	pid_t id, own_id; /* in our pid namespace, and in the thread's own */
	__u64 stack; /* its stack pointer */
};

/*
 * Search the thread's stack for pads. Describe each new pipeline that they belong to, and report a
 * push into the element that the thread is in. Gives whether it is in an element.
 */
bool gst_scan_thread(const struct gst_scan *scan, const struct gst_silent_thread *thread);

#endif
