/* SPDX-License-Identifier: MIT */
/*
 * Tells a program's calls from those that FFmpeg's libraries make among themselves. The stack alone
 * cannot: a call that seems to be inside another may come from a second coroutine, or follow an
 * exception that ended the first.
 */
#ifndef SOURCE_BPF_FFMPEG_CALLERS_H
#define SOURCE_BPF_FFMPEG_CALLERS_H

#include <stdbool.h>
#include <sys/types.h>

#include "base/table.h"
#include "uapi/ffmpeg_record.h"

/* @callers caches the results for one process, and is freed by table_release(). */
bool ffmpeg_call_is_internal(struct table *callers, pid_t pid, bool built_in,
			     const struct ffmpeg_stamp *call);

#endif
