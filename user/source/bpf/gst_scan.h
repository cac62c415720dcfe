/* SPDX-License-Identifier: MIT */
/*
 * What the recorder reads of a running pipeline itself, since no probe fires where nothing moves.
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
	/* Gives true only the first time for each. */
	bool (*is_new)(void *context, uint64_t pipeline);
};

/* Describe @pipeline and all that is in it, bins before their children. */
void gst_scan_pipeline(const struct gst_scan *scan, __u64 pipeline);

struct gst_silent_thread {
	pid_t id, own_id; /* as we know it, and as it does itself in a container */
	__u64 stack; /* its stack pointer */
};

/*
 * Describe each new pipeline that the thread has a pad of on its stack, and report a push
 * into the element that it is in. Gives whether there is one.
 */
bool gst_scan_thread(const struct gst_scan *scan, const struct gst_silent_thread *thread);

#endif
