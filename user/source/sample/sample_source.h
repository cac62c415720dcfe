/* SPDX-License-Identifier: MIT */
/* The source for gauges that are read from /proc and /sys, each sampler at its own rate. */
#ifndef SOURCE_SAMPLE_SAMPLE_SOURCE_H
#define SOURCE_SAMPLE_SAMPLE_SOURCE_H

#include <sys/types.h>

#include "model/names.h"
#include "source/sample/sample_settings.h"
#include "source/source.h"

/* Add NAME[@HZ][,...] to @choice. */
int sample_choice_parse(void *choice, const char *text, struct error *error);

/* Whether that sampler finds anything here: 0 or -ENODEV, and either way a sentence in @detail. */
int sample_source_check(enum sampler_id id, struct error *detail);

/*
 * A sampler that finds nothing to read is a failure if it was named, and otherwise goes to @note.
 * Sampling begins with the first read. With nothing to sample, *@source is NULL.
 */
int sample_source_open(struct source **source, struct names *names,
		       const struct sample_choice *choice, struct process_lister processes,
		       note_handler *note, struct error *error);

#endif
