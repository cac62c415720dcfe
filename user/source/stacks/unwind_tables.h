/* SPDX-License-Identifier: MIT */
/*
 * A binary's unwinding tables: .eh_frame and .debug_frame, which libdw reads, and .ARM.exidx. The
 * segments are enough to find all but .debug_frame, so they work even if the section headers are
 * lost or damaged.
 */
#ifndef SOURCE_STACKS_UNWIND_TABLES_H
#define SOURCE_STACKS_UNWIND_TABLES_H

#include <elfutils/libdw.h>

#include "source/elf/symbols.h"
#include "source/stacks/frame_rule.h"

#define UNWIND_TABLES_FUNCTIONS 256

struct unwind_tables {
	/* The file as if it had no sections. Its @elf is NULL if even that fails. */
	struct symbols segments;
	/* The memory behind that: as large as the file, but filled in only where needed. */
	char *image;
	Elf *file, *debug; /* the caller's, or NULL */
	Dwarf_CFI *frames; /* .eh_frame */
	Dwarf *dwarf; /* for .debug_frame, which is read only if it is needed */
	bool has_tried_dwarf;
	GElf_Phdr arm_index;
	/* The latest functions that were found, since each search takes several reads of the file.
	 */
	struct {
		uint64_t start, size;
	} functions[UNWIND_TABLES_FUNCTIONS];
	size_t function_count; /* of all that were ever found */
};

struct code_position {
	uint64_t address;
	uint64_t function; /* its start; zero if that is not known, and then it may be filled in */
	bool is_thumb;
};

/* It takes over @fd, which may be a negative errno. */
void unwind_tables_open(struct unwind_tables *tables, int fd, Elf *file, Elf *debug);
void unwind_tables_close(struct unwind_tables *tables);

/* The address of the code at @offset in the file, or zero. */
uint64_t unwind_tables_address(const struct unwind_tables *tables, uint64_t offset);

bool unwind_tables_read(const struct unwind_tables *tables, uint64_t address, void *to,
			size_t size);

/* The start of the function that has @address, or zero. */
uint64_t unwind_tables_function(struct unwind_tables *tables, uint64_t address);

struct frame_rule unwind_tables_rule(struct unwind_tables *tables, struct code_position *position);

#endif
