/* SPDX-License-Identifier: MIT */
/*
 * An ELF file, which is untrusted, and the functions in it. libelf reads it. This does not use
 * libdwfl, since the probes need it in builds that have no libdw.
 */
#ifndef SOURCE_ELF_SYMBOLS_H
#define SOURCE_ELF_SYMBOLS_H

#include <gelf.h>
#include <stdbool.h>
#include <stdint.h>

/* Real files have about ten segments, and each symbol is looked up among them. */
#define SYMBOLS_MAX_SEGMENTS 256

struct symbols {
	int fd;
	Elf *elf;
	uint64_t size;
};

struct function {
	const char *name;
	uint64_t offset; /* in the file */
	uint64_t size;
	bool indirect; /* an IFUNC, which picks an implementation at load, as memcpy does */
};

/* A descriptor, or -ENOEXEC for anything but a regular file, which is then not even opened. */
int symbols_open_file(const char *path);

/* Takes over @fd, which may be the negative errno of opening it. */
int symbols_open(struct symbols *symbols, int fd);
void symbols_close(struct symbols *symbols);

/* Close it except for its descriptor, which is returned. */
int symbols_keep_file(struct symbols *symbols);

/* What is wrong with a file for which symbols_open() gave @err. */
const char *symbols_cause(int err);

/* Visit each function, until @visit gives something other than zero. A function may come twice. */
int symbols_walk(const struct symbols *symbols,
		 int (*visit)(void *context, const struct function *function), void *context);

/* The same for every symbol that the file defines, of any type. */
int symbols_walk_all(const struct symbols *symbols,
		     int (*visit)(void *context, const char *name, const GElf_Sym *symbol),
		     void *context);

/* Copy the bytes that the file would load at @address. */
bool symbols_read(const struct symbols *symbols, uint64_t address, void *to, size_t size);

/* Leaves @function alone if there is none of that name. */
bool symbols_function(const struct symbols *symbols, const char *name, struct function *function);

/* The offset in the file of a function's first instruction, or -ENOENT. */
int64_t symbols_find(const struct symbols *symbols, const char *name);

/* The first segment of this @type, such as PT_GNU_EH_FRAME. @segment is zeroed if there is none. */
bool symbols_segment(const struct symbols *symbols, uint32_t type, GElf_Phdr *segment);

/* The offset in the file of an address in a segment with @flags (PF_X, PF_W), or -ENOENT. */
int64_t symbols_offset(const struct symbols *symbols, uint64_t address, uint32_t flags);

/* The address of the code at @offset in the file, or zero. */
uint64_t symbols_address(const struct symbols *symbols, uint64_t offset);

/* The first string of the dynamic section with this tag that fits the shell pattern, or NULL. */
const char *symbols_dynamic(const struct symbols *symbols, int64_t tag, const char *pattern);

#endif
