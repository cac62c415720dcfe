/* SPDX-License-Identifier: MIT */
/* Unpacks what the GStreamer probes send into the records of uapi/gst_record.h. */
#ifndef SOURCE_BPF_GST_RECORDS_H
#define SOURCE_BPF_GST_RECORDS_H

#include "model/event_queue.h"
#include "uapi/gst_probes.h"

/* @description is that of an ELEMENT or a LINK, and otherwise NULL. */
void gst_records_add(struct event_queue *event_queue, uint32_t process,
		     const struct gst_probe_record *record,
		     const union gst_description *description);

#endif
