/* SPDX-License-Identifier: MIT */
/* The plugin's side of uapi/gst_record.h. Any thread may call these, while someone records. */
#ifndef HOOKS_GST_REPORT_H
#define HOOKS_GST_REPORT_H

#include <gst/gst.h>

#include "uapi/gst_record.h"

/* A record about no pad. */
void report_plain(enum gst_record_kind kind, guint32 id, gint64 key);

/* A record about the link at @pad, which is described first if need be. @buffer may be NULL. */
void report_link(enum gst_record_kind kind, GstPad *pad, GstBuffer *buffer);

/* Call it even if the recording has ended meanwhile, since report_link() may hold a reference. */
void report_return(GstPad *pad, GstFlowReturn result, GstBuffer *pulled);

void report_take(const GstBuffer *buffer);

/* An element has started or stopped, so every thread must describe its links again. */
void report_forget_links(void);

#endif
