/* SPDX-License-Identifier: MIT */
/*
 * Reports where in shared memory a buffer lies, which links a frame to its copy in another process.
 */
#ifndef HOOKS_GST_SHARED_H
#define HOOKS_GST_SHARED_H

#include <gst/gst.h>
#include <stdbool.h>

/* Whether @element passes buffers between processes. If so, what it copies is reported from now. */
bool shared_watch(GstElement *element);

/* Emit GST_RECORD_SHARED, if the memory's data lies in a shared mapping. */
void shared_report(GstMemory *memory);

/* Empty this thread's cache of mappings, since they may have changed. */
void shared_forget(void);

#endif
