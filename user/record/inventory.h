/* SPDX-License-Identifier: MIT */
/*
 * What the hooks would find in a program, which is not run for it. A C or C++ program is read with
 * the libraries that it links. Of a Python program, its interpreter is asked what it can import.
 */
#ifndef RECORD_INVENTORY_H
#define RECORD_INVENTORY_H

#include <stddef.h>

#include "base/error.h"

enum sighting {
	SIGHTING_CALLED, /* @place is the file that calls it */
	SIGHTING_NAMED, /* that file has its name, and may load or open it */
	SIGHTING_IMPORTABLE, /* @place is a package of Python's */
	SIGHTING_LINKED_IN, /* that file has its code, where no hook can reach it */
};

struct inventory {
	struct inventory_item {
		const char *stage, *runtime;
		enum sighting sighting;
		char *place;
	} * items;
	size_t count, capacity;
	struct error remark; /* what limits the list, or empty */
};

/* @argv is the program's command line. inventory_release() must follow in any case. */
int inventory_take(struct inventory *inventory, char *const *argv, struct error *error);
void inventory_release(struct inventory *inventory);

#endif
