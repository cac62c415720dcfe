/* SPDX-License-Identifier: MIT */
/*
 * Finds which version of FFmpeg an ELF file holds. The result is libavcodec's major version, or
 * zero if the file does not show it.
 */
#ifndef SOURCE_BPF_FFMPEG_BUILD_H
#define SOURCE_BPF_FFMPEG_BUILD_H

#include "source/elf/symbols.h"

/* For a shared library whose own major version is @lag less than libavcodec's. */
int ffmpeg_library_version(const struct symbols *symbols, int lag);

/* For a program that has FFmpeg linked in statically. This searches all of its read-only data. */
int ffmpeg_program_version(const struct symbols *symbols);

#endif
