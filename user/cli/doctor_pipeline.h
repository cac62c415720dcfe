/* SPDX-License-Identifier: MIT */
/* For doctor: recording a real pipeline, since nothing less shows that GStreamer calls a tracer. */
#ifndef CLI_DOCTOR_PIPELINE_H
#define CLI_DOCTOR_PIPELINE_H

#include "base/error.h"

/* Gives 0 or a negative errno, and either way a sentence in @detail. */
int trial_gstreamer(struct error *detail);

#endif
