/* SPDX-License-Identifier: MIT */
/*
 * Reports which input buffers a video mixer drew into each picture. A mixer skips and repeats
 * buffers without any message.
 */
#ifndef HOOKS_GST_MIXER_H
#define HOOKS_GST_MIXER_H

#include <gst/gst.h>
#include <stdbool.h>

/* Whether @element is a mixer that can be asked. */
bool mixer_watch(GstElement *element);

/*
 * Emit GST_RECORD_USES for each input buffer. Call this on the mixer's thread, as it pushes the
 * picture.
 */
void mixer_report(GstElement *mixer);

#endif
