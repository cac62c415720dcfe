// SPDX-License-Identifier: MIT
/*
 * A file that a traced program maps, which the recorder reads as root: its symbols, code, table for
 * unwinding, USDT notes and DWARF types. libelf, libdw and capstone are the system's, so only their
 * crashes and their use of the heap are checked.
 */
#include "fuzz/target.h"

#if WITH_BPF
#include "source/bpf/exits.h"
#include "source/bpf/fetch.h"
#include "source/bpf/ffmpeg_build.h"
#include "source/bpf/types.h"
#include "source/elf/function_bounds.h"
#include "source/bpf/usdt.h"

#define MAX_VISITS 16
#define ARGUMENTS 4

struct file {
	struct symbols symbols;
	struct types types;
	unsigned int functions, notes;
};

static void type_check(struct file *file, const struct function *function, struct probe_value value)
{
	value.source = VALUE_ARGUMENT;
	types_complete(&file->types, &file->symbols, function, &value);
	require(value.size <= 8 && !(value.size & (value.size - 1)));
}

static int function_visit(void *context, const struct function *function)
{
	struct file *file = context;
	struct exits exits;

	exits_follow(&exits, &file->symbols, function);
	require(exits.count <= EXITS_MAX);
	for (size_t i = 0; i < exits.count; i++)
		require(exits.offsets[i] < file->symbols.size);
	function_bounds_find(&file->symbols, function->offset, &(struct function){ 0 });
	for (unsigned int i = 0; i < ARGUMENTS; i++) {
		type_check(file, function, (struct probe_value){ .argument = i });
		type_check(file, function,
			   (struct probe_value){ .argument = i, .depth = 1, .offsets = { 12 } });
		type_check(file, function,
			   (struct probe_value){ .argument = i, .depth = 2, .offsets = { 0, 8 } });
	}
	return ++file->functions == MAX_VISITS;
}

static int usdt_visit(void *context, const struct usdt *usdt)
{
	struct probe_value value = { .source = VALUE_ARGUMENT };
	struct file *file = context;

	for (; value.argument <= MIN(usdt_argument_count(usdt), PROBE_MAX_ARGUMENT);
	     value.argument++)
		fetch_compile(&(struct probe_fetch){ 0 }, &value, usdt->arguments);
	return ++file->notes == MAX_VISITS;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct file file = { 0 };

	if (symbols_open(&file.symbols, file_of(data, size)))
		return 0;
	symbols_walk(&file.symbols, function_visit, &file);
	usdt_walk(&file.symbols, usdt_visit, &file);
	symbols_dynamic(&file.symbols, DT_NEEDED, "libavcodec*");
	ffmpeg_library_version(&file.symbols, 0);
	ffmpeg_program_version(&file.symbols);
	types_release(&file.types);
	symbols_close(&file.symbols);
	return 0;
}
#else
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	errx(4, "this build has no eBPF, and reads no ELF files");
}
#endif
