/* SPDX-License-Identifier: MIT */
/*
 * The GStreamer check of `doctor`. It records a real pipeline, since that is the only way to learn
 * whether this build of GStreamer calls tracers.
 */
#ifndef CLI_DOCTOR_PIPELINE_H
#define CLI_DOCTOR_PIPELINE_H

#include "base/error.h"

/* Gives 0 or a negative errno, and either way a sentence in @detail. */
int doctor_try_gstreamer(struct error *detail);

#endif
