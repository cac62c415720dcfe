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
/* The most bytes in any one string or number. */
#define CHROME_MAX_TOKEN (64u << 20)

struct chrome_parse {
	const char *path; /* for messages */
	struct ticker ticker;
	/* Gives 0, or a negative errno with a message. */
	int (*take)(void *context, const struct chrome_event *event, struct error *error);
	void *context;
	/*
	 * If this is set, each event's @rest is filled in, and this receives the members of the
	 * outer object other than traceEvents.
	 */
	struct bytes *extras;

	/* The rest is filled in by chrome_parse(). @cut says that the file ends too early. */
	bool cut;
	uint64_t cut_offset; /* where the whole events end */
	uint64_t non_objects; /* elements that are no objects */
	int64_t epoch; /* the wall clock at time zero in ns, or zero if the file does not say */
};

int chrome_parse(struct chrome_parse *parse, const struct input_file *input, struct error *error);

#endif
