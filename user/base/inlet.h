/* SPDX-License-Identifier: MIT */
/* A file or a pipe to read from the start, even after a look at its first bytes. */
#ifndef BASE_INLET_H
#define BASE_INLET_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* A copy reads on by itself, if the file can seek. */
struct inlet {
	int fd;
	bool seekable;
	off_t origin; /* where the contents start in the file */
	uint64_t size; /* of the contents when they were opened, or zero if unknown */
	uint64_t offset; /* of the next byte to read; only a seekable one's may be set */
	uint8_t head[16];
	size_t head_size;
};

/* Read the head. @fd stays the caller's. Gives 0 or a negative errno. */
int inlet_open(struct inlet *inlet, int fd);

/* Gives the number of bytes, 0 at the end, or a negative errno. */
ssize_t inlet_read(struct inlet *inlet, void *buffer, size_t size);

/* Copy a pipe into a temporary file and read that instead. Gives its descriptor, or an errno. */
int inlet_keep(struct inlet *inlet);

#endif
