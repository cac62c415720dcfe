/* SPDX-License-Identifier: MIT */
/*
 * The threads that FFmpeg's codecs have started, and their CPU time. Such a codec does its work
 * outside the program's calls, so the time in those says little about how busy it is. errno is
 * kept.
 */
#ifndef HOOKS_PRELOAD_CODEC_THREADS_H
#define HOOKS_PRELOAD_CODEC_THREADS_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

/* The threads that this thread starts between these two calls are those of @codec. */
void codec_threads_enter(const void *codec);
void codec_threads_leave(const void *codec);

/* This thread has started @thread, with @attributes. */
void codec_threads_note(const pthread_t *thread, const pthread_attr_t *attributes);

/*
 * The least time in which the threads of @codec could have done all their work so far. Zero if it
 * has none, or unless @at_once, if they were measured only a moment ago.
 */
int64_t codec_threads_measure(const void *codec, bool at_once);

void codec_threads_forget(const void *codec);

#pragma GCC visibility pop

#endif
