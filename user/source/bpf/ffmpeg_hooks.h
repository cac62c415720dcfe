/* SPDX-License-Identifier: MIT */
/* Which of FFmpeg's functions get which program of bpf/ffmpeg.bpf.c. */
#ifndef SOURCE_BPF_FFMPEG_HOOKS_H
#define SOURCE_BPF_FFMPEG_HOOKS_H

#include "source/bpf/hooks.h"

enum library {
	CODEC,
	FORMAT,
	FILTER,
	UTIL,
	LIBRARY_COUNT
};

/* Probe what the file has of @library's functions. */
int ffmpeg_hooks_attach(struct hooks *hooks, const struct symbols *symbols, enum library library,
			int version);

#endif
