/* SPDX-License-Identifier: MIT */
/*
 * The code that a running process has mapped from files. libdwfl's reader of /proc/PID/maps is not
 * used, since it can hang with the process, and opens files by their names under our own root.
 */
#ifndef SOURCE_ELF_MAPPING_H
#define SOURCE_ELF_MAPPING_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct mapping {
	pid_t pid;
	pid_t thread; /* a live thread, under whose id /proc shows the files */
	uint64_t start, end;
	uint64_t bias; /* what to add to the offset of code in the file to get its address */
	bool is_shared;
	bool is_deleted; /* so that its name may be another file's by now */
	char name[PATH_MAX]; /* under the process's own root */
};

/* Visit each mapping, until @visit gives something other than zero, which is then the result. */
int mapping_walk(pid_t pid, int (*visit)(void *context, const struct mapping *mapping),
		 void *context);

/* The same with the kernel's own code, whose name is "[vdso]". */
int mapping_walk_with_vdso(pid_t pid, int (*visit)(void *context, const struct mapping *mapping),
			   void *context);

/* Whether the last component of @path fits the shell pattern. */
bool mapping_name_fits(const char *path, const char *pattern);

/* Each gives -ENOENT if there is none. */
int mapping_find(pid_t pid, const char *pattern, struct mapping *mapping);
int mapping_at(pid_t pid, uint64_t address, struct mapping *mapping);
int mapping_of_file(pid_t pid, int file, struct mapping *mapping);

/* Open the file that is mapped, even if it is in a container or has since been replaced. */
int mapping_open(const struct mapping *mapping);

/* Copy a string into @text, which is zeroed and has @size bytes. @thread is any live one. */
bool mapping_read_text(pid_t thread, uint64_t address, char *text, size_t size);

#endif
