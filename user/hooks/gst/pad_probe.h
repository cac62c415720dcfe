/* SPDX-License-Identifier: MIT */
/* The time that the program's pad probes take over a buffer, which GStreamer has no hook for. */
#ifndef HOOKS_GST_PAD_PROBE_H
#define HOOKS_GST_PAD_PROBE_H

void pad_probes_watch(void);

#endif
