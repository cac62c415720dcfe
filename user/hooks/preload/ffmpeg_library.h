/* SPDX-License-Identifier: MIT */
/*
 * Finds the function that a hook on FFmpeg stands in for. A process may have several copies of
 * FFmpeg, of any versions, as when Python's wheels each bring one under a name of their own.
 */
#ifndef HOOKS_PRELOAD_FFMPEG_LIBRARY_H
#define HOOKS_PRELOAD_FFMPEG_LIBRARY_H

#include "uapi/ffmpeg_layout.h"

#define FFMPEG_MAX_HOOKS 64

/* A hook's own number, below FFMPEG_MAX_HOOKS, and its function's name. */
struct ffmpeg_symbol {
	unsigned int index;
	const char *name;
};

struct ffmpeg_target {
	void *function; /* NULL if the process has none */
	int version; /* libavcodec's major one, or zero */
	const struct ffmpeg_layout *layout; /* NULL if that version is not known */
	/* False for a call from FFmpeg itself, or from GStreamer's libav plugin. */
	bool from_program;
};

/*
 * @caller is the hook's CALLER(). @object, unless it is NULL, is one of FFmpeg's that starts
 * with its class. The first call from each place takes the loader's lock. errno is kept.
 */
struct ffmpeg_target ffmpeg_library_find(struct ffmpeg_symbol symbol, const void *caller,
					 const void *object);

/* Forgets what is known of the callers that have been unloaded. */
void ffmpeg_library_forget_unloaded(void);

#endif
