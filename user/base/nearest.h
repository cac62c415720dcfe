/* SPDX-License-Identifier: MIT */
/* Finds the few names that are most like one that was not found, to suggest them in a message. */
#ifndef BASE_NEAREST_H
#define BASE_NEAREST_H

#include <stddef.h>

#define NEAREST_COUNT 3
#define NEAREST_LENGTH 80

/* To initialize, set @wanted and zero the rest. */
struct nearest {
	const char *wanted;
	size_t count;
	struct {
		char name[NEAREST_LENGTH + 1];
		unsigned int distance;
	} best[NEAREST_COUNT];
	char text[NEAREST_COUNT * (NEAREST_LENGTH + 4) + 1];
};

void nearest_offer(struct nearest *nearest, const char *name);

/* Such as "'run', 'run_model'". Empty if none was offered. */
const char *nearest_text(struct nearest *nearest);

#endif
