/* SPDX-License-Identifier: MIT */
/* Lists the functions and USDT probes of a file or a process, for 'stagetrace probes'. */
#ifndef SOURCE_BPF_PROBE_LISTING_H
#define SOURCE_BPF_PROBE_LISTING_H

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

struct probe_listing_entry {
	const char *file;
	const char *name; /* as --probe takes it */
	const char *symbol; /* of a C++ function, and otherwise NULL */
	int arguments; /* of a USDT probe, and otherwise -1 */
	bool indirect; /* an IFUNC, which is not listed, nor is an old version of the same name */
};

struct probe_listing_reader {
	void (*see)(void *context, const struct probe_listing_entry *entry);
	void *context;
};

/* Each file's entries come in the order of their names. @name is as in --probe. */
int probe_listing_read_file(const char *name, const struct probe_listing_reader *reader,
			    struct error *error);
int probe_listing_read_process(pid_t pid, const struct probe_listing_reader *reader,
			       struct error *error);

#endif
