/* SPDX-License-Identifier: MIT */
/*
 * Where the program meets its pipeline. An appsink is a queue that the program empties: what it
 * takes is delivered, and the older buffers that it never got were dropped. A sink that nothing is
 * seen to be taken from is like any other, and has finished with a buffer when its call returns.
 */
#ifndef INTERPRET_GST_APP_H
#define INTERPRET_GST_APP_H

#include "interpret/gst/entry.h"

/* @entry has just gone into an appsink. */
void gst_app_offer(struct gst_topology *topology, struct gst_entry *entry);

/* Its call returns. Gives whether the entry stays, to wait for the program. */
bool gst_app_hold(struct gst_topology *topology, struct gst_entry *entry);

/* A held entry is never going to be taken. */
void gst_app_give_up(struct gst_topology *topology, struct gst_entry *entry);

/* Follow a GST_RECORD_TAKE. */
void gst_app_take(struct gst_topology *topology, const struct event *record);

/* Report the buffers that an appsrc has discarded, once it has a name. */
void gst_app_report_leaks(struct gst_topology *topology, struct gst_element *source);

#endif
