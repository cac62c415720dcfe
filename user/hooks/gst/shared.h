/* SPDX-License-Identifier: MIT */
/* Where in shared memory a buffer lies, which is what ties a frame to its copy in another process.
 */
#ifndef HOOKS_GST_SHARED_H
#define HOOKS_GST_SHARED_H

#include <gst/gst.h>
#include <stdbool.h>

/* Whether @element passes buffers between processes. If so, what it copies is reported from now. */
bool shared_watch(GstElement *element);

/* Emit GST_RECORD_SHARED, if the memory's data lies in a shared mapping. */
void shared_report(GstMemory *memory);

/* Mappings may have changed. */
void shared_forget(void);

#endif
