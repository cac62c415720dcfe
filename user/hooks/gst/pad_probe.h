/* SPDX-License-Identifier: MIT */
/*
 * Reports the time that the program's pad probes spend on a buffer. GStreamer has no hook for that.
 */
#ifndef HOOKS_GST_PAD_PROBE_H
#define HOOKS_GST_PAD_PROBE_H

void pad_probes_watch(void);

#endif
