/* SPDX-License-Identifier: MIT */
/* gst_match() for the mixers of pictures and of sound. */
#ifndef INTERPRET_GST_MIXER_H
#define INTERPRET_GST_MIXER_H

#include "interpret/gst/exit.h"

struct gst_frame *gst_mixer_match(const struct gst_exit *exit);

#endif
