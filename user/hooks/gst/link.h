/* SPDX-License-Identifier: MIT */
/* Reports what goes over links, after describing each link and its elements to the recorder. */
#ifndef HOOKS_GST_LINK_H
#define HOOKS_GST_LINK_H

#include <gst/gst.h>

#include "uapi/gst_record.h"

/* A push or a pull starts, and @stack is the frame address of its hook. Call link_report() next. */
void link_enter(GstPad *pad, const void *stack);

/* A record about the link at @pad. @buffer may be NULL. */
void link_report(enum gst_record_kind kind, GstPad *pad, GstBuffer *buffer);

/* link_enter() and link_report() in one, for a push. */
void link_push(GstPad *pad, GstBuffer *buffer, const void *stack);

/*
 * A push or a pull returns. Call this even if the recording has ended meanwhile, since
 * link_report() may have taken a reference to the sink.
 */
void link_report_return(GstPad *pad, GstFlowReturn result, GstBuffer *pulled);

/* Describe an element, and the bins around it. */
void link_report_element(GstElement *element);

/* An element has started or stopped, so every thread must describe its links again. */
void link_forget_all(void);

#endif
