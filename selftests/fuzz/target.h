/* SPDX-License-Identifier: MIT */
/*
 * What every fuzz target shares. tools/fuzz links a target with libFuzzer. In any other build it
 * is a program that takes each file on its command line as one input.
 */
#ifndef FUZZ_TARGET_H
#define FUZZ_TARGET_H

#include <err.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "base/util.h"
#include "store/bytes.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned int seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

#define require(condition)                                                          \
	do {                                                                        \
		if (!(condition)) {                                                 \
			warnx("%s:%d: not so: %s", __FILE__, __LINE__, #condition); \
			abort();                                                    \
		}                                                                   \
	} while (0)

/* Gives whether @status is success. A failure must come with a message. */
static inline bool succeeded(int status, const struct error *error)
{
	require(status <= 0 && (!status || *error->text));
	return !status;
}

/* A little-endian number. Past the end of the input come zeroes. */
static inline uint64_t take(struct cursor *in, int size)
{
	uint64_t value = 0;

	for (int i = 0; i < size; i++)
		value |= (uint64_t)cursor_byte(in) << 8 * i;
	return value;
}

/* Two bytes that make a number of any magnitude, and mostly a small one. */
static inline int64_t take_number(struct cursor *in)
{
	uint64_t digits = (cursor_byte(in) ^ 0x80) - 0x80;
	uint8_t scale = cursor_byte(in);

	return (int64_t)((digits << scale % 64) - (scale >= 192));
}

/* In an allocation of its own size, so that a read past its end is caught. */
static inline char *take_line(struct cursor *in)
{
	const uint8_t *end = memchr(in->at, '\n', cursor_left(in)) ?: in->end;
	char *line = strndup((const char *)in->at, end - in->at);

	require(line);
	in->at = end + (end < in->end);
	return line;
}

/* A descriptor of a file that holds the input. */
static inline int file_of(const uint8_t *data, size_t size)
{
	int fd = memfd_create("input", 0);

	require(fd >= 0 && write(fd, data, size) == (ssize_t)size);
	return fd;
}

#ifndef FUZZING
int main(int argc, char **argv)
{
	static uint8_t input[1 << 20];

	while (*++argv) {
		FILE *file = fopen(*argv, "re");
		size_t size = file ? fread(input, 1, sizeof(input), file) : 0;

		if (!file || !feof(file))
			err(2, "cannot read all of %s", *argv);
		fclose(file);
		warnx("%s", *argv);
		LLVMFuzzerTestOneInput(input, size);
	}
	return 0;
}
#endif

#endif
