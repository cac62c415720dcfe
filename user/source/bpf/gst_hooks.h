/* SPDX-License-Identifier: MIT */
/* Which of GStreamer's functions get which program of bpf/gst.bpf.c, and what those must know. */
#ifndef SOURCE_BPF_GST_HOOKS_H
#define SOURCE_BPF_GST_HOOKS_H

#include "source/bpf/hooks.h"
#include "source/elf/mapping.h"
#include "uapi/gst_probes.h"

#define GST_CORE_LIBRARY "libgstreamer-*1.0.so*"
#define GST_APP_LIBRARY "libgstapp-1.0.so*"

/* What can be seen only if libgstapp could be probed. */
struct gst_app_hooks {
	bool leaks; /* an appsrc discards a buffer */
	bool asks; /* the program asks an appsink for its next frame */
};

/*
 * Fill in @target for the process that has mapped libgstreamer as @core. -ENOEXEC if the file is
 * something else.
 */
int gst_hooks_find_target(struct gst_probe_target *target, const struct mapping *core,
			  const struct symbols *symbols);

/* Probe @core, and also the libraries beside it, which the process may not have loaded yet. */
int gst_hooks_attach(struct hooks *hooks, const struct mapping *core, const struct symbols *symbols,
		     struct gst_app_hooks *app_hooks);

#endif
