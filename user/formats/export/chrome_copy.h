/* SPDX-License-Identifier: MIT */
/*
 * Copies other producers' events into an export, with all that we do not interpret. Only their
 * times, and the ids that must stay apart or be numbers, are rewritten.
 */
#ifndef FORMATS_EXPORT_CHROME_COPY_H
#define FORMATS_EXPORT_CHROME_COPY_H

#include <stdio.h>

#include "formats/import/chrome_file.h"
#include "profile/profile.h"

/* What the copies into one export share. All zeroes but the first group is a new one. */
struct chrome_copies {
	FILE *out;
	bool merged; /* the export has more than one trace */
	bool own; /* it has tracks of ours, whose pids are taken */
	uint32_t own_tids_end;
	bool started; /* the array has an element */

	struct table pids; /* those given out */
	struct table tids; /* the original that has each */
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
