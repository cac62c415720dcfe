/* SPDX-License-Identifier: MIT */
/*
 * Lists the stages that the hooks would find in a program, without running it, for 'stagetrace
 * doctor PROGRAM'. A C or C++ program is read together with the libraries that it links. For a
 * Python program, the interpreter is asked which packages it can import.
 */
#ifndef RECORD_INVENTORY_H
#define RECORD_INVENTORY_H

#include <stddef.h>

#include "base/error.h"

enum evidence {
	EVIDENCE_CALLED, /* @place is a file that calls the runtime */
	EVIDENCE_NAMED, /* @place only has a string that names it, and may load or open it */
	EVIDENCE_IMPORTABLE, /* @place is a Python package that can be imported */
	EVIDENCE_LINKED_IN, /* @place has it linked in statically, out of the hooks' reach */
};

struct inventory {
	struct inventory_item {
		const char *stage, *runtime;
		enum evidence evidence;
		char *place;
	} * items;
	size_t count, capacity;
	struct error remark; /* why the list may be incomplete, or empty */
};

/* @argv is the program's command line. inventory_release() must follow even after a failure. */
int inventory_take(struct inventory *inventory, char *const *argv, struct error *error);
void inventory_release(struct inventory *inventory);

#endif
