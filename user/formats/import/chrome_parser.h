/* SPDX-License-Identifier: MIT */
/* Streams the events out of Chrome trace JSON, in its array or its object form. */
#ifndef FORMATS_IMPORT_CHROME_PARSER_H
#define FORMATS_IMPORT_CHROME_PARSER_H

#include "base/error.h"
#include "base/input_file.h"
#include "base/ticker.h"
#include "formats/import/chrome_event.h"
#include "store/bytes.h"

#define CHROME_MAX_DEPTH 128
/* Of any one string or number. */
#define CHROME_MAX_TOKEN (64u << 20)

struct chrome_parse {
	const char *path; /* for messages */
	struct ticker ticker;
	/* Gives 0, or a negative errno with a message. */
	int (*take)(void *context, const struct chrome_event *event, struct error *error);
	void *context;
	/* If set, events come with their rest, and this gets the outer object's other members. */
	struct bytes *extras;

	/* What was found. */
	bool cut;
	uint64_t cut_offset; /* where the whole events end */
	uint64_t strays; /* elements that are no objects */
	int64_t epoch; /* the wall clock at time zero in ns, or zero if the file does not say */
};

int chrome_parse(struct chrome_parse *parse, const struct input_file *input, struct error *error);

#endif
