/* SPDX-License-Identifier: MIT */
/*
 * Copies the events of a Chrome trace from another producer, such as PyTorch, into an export, with
 * all the members that we do not interpret. Only timestamps are rewritten, and those ids that are
 * not numbers or that would collide with another trace's.
 */
#ifndef FORMATS_EXPORT_CHROME_COPY_H
#define FORMATS_EXPORT_CHROME_COPY_H

#include <stdio.h>

#include "formats/import/chrome_file.h"
#include "profile/profile.h"

/*
 * State shared by all the traces that are copied into one export. To initialize it, set the first
 * four members and zero the rest.
 */
struct chrome_copies {
	FILE *out;
	bool merged; /* the export has more than one trace */
	bool own; /* the export also has our own tracks, whose pids are reserved */
	uint32_t own_tids_end;
	bool started; /* the array has an element */

	struct table pids; /* the pids that are in use */
	struct table tids; /* for each tid in use, the struct chrome_original that owns it */
	uint32_t spare_ids;
	struct bytes extras; /* members for the outer object, each after a comma */
};

struct chrome_original {
	const struct chrome_file *file;
	struct input_file input;
	const char *path;
	const char *label; /* goes before its processes' names, or is NULL */
	uint32_t number; /* tells it from the other traces */
	int64_t shift;
	/* A bit for each event: which begins and ends of spans to copy. NULL for all. */
	uint8_t *picked;
	struct window others; /* the times of the other events to copy, on the export's clock */
};

int chrome_copy(struct chrome_copies *copies, const struct chrome_original *original,
		struct ticker ticker, struct error *error);

void chrome_copies_release(struct chrome_copies *copies);

#endif
