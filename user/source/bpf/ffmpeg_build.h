/* SPDX-License-Identifier: MIT */
/*
 * Which FFmpeg a file holds. Versions are the major one of libavcodec, or zero if it is not told.
 */
#ifndef SOURCE_BPF_FFMPEG_BUILD_H
#define SOURCE_BPF_FFMPEG_BUILD_H

#include "source/elf/symbols.h"

/* Of a shared library whose own major version is @lag behind. */
int ffmpeg_library_version(const struct symbols *symbols, int lag);

/* Of a program that has the libraries linked into it. This reads all of its constants. */
int ffmpeg_program_version(const struct symbols *symbols);

#endif
