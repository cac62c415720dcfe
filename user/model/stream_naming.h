/* SPDX-License-Identifier: MIT */
/* The names that the user gives to streams, as in --name-stream door='rtsp://door/front?'. */
#ifndef MODEL_STREAM_NAMING_H
#define MODEL_STREAM_NAMING_H

#include "base/error.h"
#include "model/names.h"

#define STREAM_NAMING_MAX_RULES 256

struct stream_naming {
	const char *rules[STREAM_NAMING_MAX_RULES]; /* each is NAME=PATTERN */
	size_t count;
};

/* Add a rule to @naming. @text outlives it. */
int stream_naming_parse(void *naming, const char *text, struct error *error);

/*
 * The id of a source's stream. It is called @name, unless a rule of @names->naming matches @name
 * or @url, which may be NULL; the first such rule wins. @url is never stored. With an index at the
 * end of @name, as in "clip.mp4#1", the rule's name gets the index too, unless that is zero.
 * Fails like names_stream().
 */
int stream_naming_id(struct names *names, const char *name, const char *url);

/* The name that stream_naming_id() gives: @name itself, or @given. @naming may be NULL. */
const char *stream_naming_apply(const struct stream_naming *naming, const char *name,
				const char *url, char given[NAMES_MAX_LENGTH + 1]);

#endif
