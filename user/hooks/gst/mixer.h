/* SPDX-License-Identifier: MIT */
/* Which buffers a video mixer drew into a picture. It skips and repeats others without a word. */
#ifndef HOOKS_GST_MIXER_H
#define HOOKS_GST_MIXER_H

#include <gst/gst.h>
#include <stdbool.h>

/* Whether @element is a mixer that can be asked. */
bool mixer_watch(GstElement *element);

/* On the mixer's own thread, as it pushes the picture: emit GST_RECORD_USES for each. */
void mixer_report(GstElement *mixer);

#endif
