/* SPDX-License-Identifier: MIT */
/* The code that a process has mapped. A file is opened only once a stack leads into it. */
#ifndef SOURCE_STACKS_ADDRESS_SPACE_H
#define SOURCE_STACKS_ADDRESS_SPACE_H

#include "source/stacks/binary.h"

/* The binaries of all processes, which share them. All zeroes is an empty set. */
struct binaries {
	struct table files;
};

struct code_range;

/* To initialize, set @binaries and @pid, and zero the rest. */
struct address_space {
	struct binaries *binaries;
	pid_t pid;
	struct python_runtime python; /* once a stack has led into the interpreter */

	pid_t thread;
	struct code_range *ranges; /* by address */
	size_t count, capacity;
	int64_t read_at;
	uint64_t fingerprint; /* of its code, as of the latest update */
};

struct located_site {
	struct binary *binary;
	struct code_site *site; /* NULL outside any file's code */
};

/* Read the mappings again if they may have changed. Gives whether it did. */
bool address_space_update(struct address_space *space, int64_t now);

struct located_site address_space_find(struct address_space *space, uintptr_t address,
				       bool is_return);

/*
 * Look for CPython now in the mapped files with "python3" in their names, without waiting for a
 * stack to lead into them.
 */
void address_space_find_python(struct address_space *space);

/* Whether some file of its code has @part in its name. */
bool address_space_has(const struct address_space *space, const char *part);

void address_space_release(struct address_space *space);

/* Close the binaries that no process maps any more, and trim the caches of the rest. */
void binaries_trim(struct binaries *binaries);

void binaries_release(struct binaries *binaries);

#endif
