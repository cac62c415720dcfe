/* SPDX-License-Identifier: MIT */
/* Who is at the two ends of a link. bpf/gst.bpf.c reads the same facts from outside. */
#ifndef GST_DESCRIBE_H
#define GST_DESCRIBE_H

#include <gst/gst.h>

#include "uapi/gst_record.h"

void describe_link(GstPad *pad, struct gst_link_info *link);

#endif
