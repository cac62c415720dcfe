/* SPDX-License-Identifier: MIT */
/* A file whose code a running process has mapped. */
#ifndef SOURCE_BPF_MAPPING_H
#define SOURCE_BPF_MAPPING_H

#include <limits.h>
#include <stdint.h>
#include <sys/types.h>

struct mapping {
	char path[PATH_MAX]; /* one that opens it from here, whatever the process's root */
	uint64_t bias; /* what to add to the offset of code in the file to get its address */
};

/* Find the file whose last component fits the shell pattern. Gives -ENOENT if there is none. */
int mapping_find(pid_t pid, const char *pattern, struct mapping *mapping);

#endif
