/* SPDX-License-Identifier: MIT */
/* Frames as CNStream's serializer writes them: a bare array of async begins and ends. */
#ifndef FORMATS_EXPORT_CNSTREAM_WRITER_H
#define FORMATS_EXPORT_CNSTREAM_WRITER_H

#include <stdio.h>

#include "profile/profile.h"

struct cnstream_writer;

/* @names outlives the writer. NULL when out of memory. A failed write shows in ferror(). */
struct cnstream_writer *cnstream_writer_new(FILE *out, const struct names *names,
					    struct window window);
void cnstream_writer_free(struct cnstream_writer *writer);

/* A visit_observer.see. */
void cnstream_writer_see(void *writer, const struct visit *frame);

/* End the JSON. Gives 0 or -ENOMEM. */
int cnstream_writer_finish(struct cnstream_writer *writer);

#endif
