// SPDX-License-Identifier: MIT
#include "source/stacks/binary.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/util.h"
#include "source/elf/debug_file.h"
#include "source/elf/demangle.h"
#include "source/stacks/symbol_index.h"
#include "source/stacks/unwind_tables.h"
#include "uapi/preload.h"

/* Code that neither a symbol nor a table divides into functions is named in pieces of this size. */
#define PIECE_SIZE 256
#define MAX_SITES 32768
#define RUST_HASH_LENGTH (sizeof("::h0123456789abcdef") - 1)

struct binary {
	char *path;
	const char *name; /* the last component of @path */
	struct symbols file, debug; /* each has no @elf if it is missing or damaged */
	struct unwind_tables tables;
	struct symbol_index index;
	struct table sites;
	GElf_Sym python_runtime, python_version;
};

static bool starts_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

static int python_note(void *context, const char *name, const GElf_Sym *symbol)
{
	struct binary *binary = context;

	if (GELF_ST_TYPE(symbol->st_info) != STT_OBJECT)
		return 0;
	if (!strcmp(name, "_PyRuntime"))
		binary->python_runtime = *symbol;
	else if (!strcmp(name, "Py_Version"))
		binary->python_version = *symbol;
	return 0;
}

struct binary *binary_new(int fd, const char *root, const char *path)
{
	struct binary *binary = calloc(1, sizeof(*binary));

	if (!binary || !(binary->path = strdup(path))) {
		if (fd >= 0)
			close(fd);
		free(binary);
		return NULL;
	}
	binary->name = basename(binary->path);
	if (fd >= 0 && !symbols_open(&binary->file, fcntl(fd, F_DUPFD_CLOEXEC, 0))) {
		symbol_index_add(&binary->index, &binary->file);
		symbols_walk_all(&binary->file, python_note, binary);
		if (debug_file_open(&binary->debug, &binary->file, root, path))
			binary->debug.elf = NULL;
		else
			symbol_index_add(&binary->index, &binary->debug);
		symbol_index_sort(&binary->index);
	} else {
		binary->file.elf = NULL;
	}
	unwind_tables_open(&binary->tables, fd, binary->file.elf, binary->debug.elf);
	return binary;
}

void binary_free(struct binary *binary)
{
	if (!binary)
		return;
	table_free_all(&binary->sites);
	symbol_index_release(&binary->index);
	unwind_tables_close(&binary->tables);
	if (binary->file.elf)
		symbols_close(&binary->file);
	if (binary->debug.elf)
		symbols_close(&binary->debug);
	free(binary->path);
	free(binary);
}

/*
 * The symbol for @address, or NULL. *@start gets the start of the function, or zero. A symbol
 * without a size ends where the unwinding tables show that another function starts.
 */
static const struct indexed_symbol *symbol_find(struct binary *binary, uint64_t address,
						uint64_t *start)
{
	const struct indexed_symbol *symbol = symbol_index_find(&binary->index, address);

	*start = symbol && symbol->size ? 0 : unwind_tables_function(&binary->tables, address);
	if (symbol && *start > symbol->address)
		return NULL;
	if (symbol)
		*start = symbol->address;
	return symbol;
}

static void site_find_call(struct binary *binary, struct code_site *site, uint64_t address)
{
	uint64_t end = sizeof(long) == 4 ? address & ~1ULL : address, start = 0;
	uint8_t code[CALL_SITE_SIZE];

	if (!unwind_tables_read(&binary->tables, end - sizeof(code), code, sizeof(code)))
		return;
	site->call = call_site_decode(code, address);
	if (site->call.target)
		symbol_find(binary, site->call.target, &start);
	site->calls_other = start && start == site->call.target;
}

static void site_fill(struct binary *binary, struct code_site *site, uint64_t offset,
		      bool is_return)
{
	uint64_t address = unwind_tables_address(&binary->tables, offset);
	const struct indexed_symbol *symbol;
	struct code_position position;

	site->function = -1;
	site->address = offset;
	if (!address)
		return;
	/* A call may be the last instruction of its function. */
	site->address = address - (is_return ? 2 : 0);
	symbol = symbol_find(binary, site->address, &site->function_start);
	site->symbol = symbol ? symbol->name : NULL;
	if (is_return)
		site_find_call(binary, site, address);
	position = (struct code_position){ site->address, symbol ? symbol->address : 0,
					   is_return ? address & 1 : !symbol || symbol->is_thumb };
	site->rule = unwind_tables_rule(&binary->tables, &position);
	site->function_start = symbol ? symbol->address : position.function ?: site->function_start;
}

struct code_site *binary_site(struct binary *binary, uint64_t offset, bool is_return)
{
	uint64_t key = offset << 1 | is_return;
	struct code_site *site = table_get(&binary->sites, key);

	if (site)
		return site;
	site = calloc(1, sizeof(*site));
	if (!site || table_put(&binary->sites, key, site)) {
		free(site);
		return NULL;
	}
	site_fill(binary, site, offset, is_return);
	return site;
}

struct code_site *binary_callee(struct binary *binary, const struct code_site *site)
{
	int64_t offset = site->calls_other ?
				 symbols_offset(&binary->tables.segments, site->call.target, PF_X) :
				 -1;

	return offset < 0 ? NULL : binary_site(binary, offset, false);
}

/* A symbol's name without its version, its parameters, or a suffix such as ".isra.0". */
static void symbol_simplify(char name[STACKS_MAX_TEXT + 1], const char *symbol)
{
	char *plain = strndup(symbol, *symbol ? 1 + strcspn(symbol + 1, "@.") : 0);
	char *demangled = plain && starts_with(plain, "_Z") ? demangle(plain) : NULL;
	size_t length;

	if (demangled)
		demangle_shorten(demangled);
	/* In Go, a dot is part of the name. */
	if (!demangled && !strstr(symbol, ".isra") && !strstr(symbol, ".part") &&
	    !strstr(symbol, ".cold") && !strstr(symbol, ".constprop") && !strstr(symbol, ".lto_") &&
	    !strstr(symbol, ".llvm.") && !strstr(symbol, ".localalias") && !strchr(symbol, '@')) {
		free(plain);
		plain = NULL;
	}
	snprintf(name, STACKS_MAX_TEXT + 1, "%s",
		 demangled && *demangled ? demangled :
		 plain			 ?:
					   symbol);
	length = strlen(name);
	if (demangled && length > RUST_HASH_LENGTH &&
	    starts_with(name + length - RUST_HASH_LENGTH, "::h") &&
	    strspn(name + length - 16, "0123456789abcdef") == 16)
		name[length - RUST_HASH_LENGTH] = '\0';
	free(demangled);
	free(plain);
}

static uint8_t traits_of(const struct binary *binary, const char *name)
{
	static const char *const starts[] = { "_start", "__libc_start_main", "start_thread",
					      "clone",	"__clone",	     "thread_start" };
	/* A program that has the interpreter linked in has functions of its own beside it. */
	bool is_python = binary->python_runtime.st_size &&
			 (strstr(binary->name, "python") || starts_with(name, "Py") ||
			  starts_with(name, "_Py"));
	uint8_t traits = 0;

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
		traits |= strcmp(name, starts[i]) ? 0 : CODE_STARTS_THREAD;
	if (starts_with(binary->name, "libc.") || starts_with(binary->name, "libc-") ||
	    starts_with(binary->name, "ld-"))
		traits |= CODE_IS_LIBC;
	if (strstr(binary->name, PRELOAD_NAME) || starts_with(binary->name, "libgststagetrace.") ||
	    strstr(binary->path, "/stagetrace-python/"))
		traits |= CODE_IS_OURS;
	/* Garbage collection stays visible, since no line of Python would account for it. */
	if (is_python && !starts_with(name, "gc_collect"))
		traits |= CODE_IS_PYTHON;
	if (is_python && !strcmp(name, "_PyEval_EvalFrameDefault"))
		traits |= CODE_EVALUATES;
	return traits;
}

int binary_name(struct binary *binary, struct code_site *site, struct stacks *stacks)
{
	char name[STACKS_MAX_TEXT + 1];

	if (site->function >= 0)
		return 0;
	if (site->symbol)
		symbol_simplify(name, site->symbol);
	else
		snprintf(name, sizeof(name), "%s+0x%" PRIx64, binary->name,
			 site->function_start ?: site->address - site->address % PIECE_SIZE);
	site->traits = traits_of(binary, name);
	site->function = stacks_function(stacks, (struct function_name){ name, binary->path });
	return MIN(site->function, 0);
}

void binary_trim(struct binary *binary)
{
	if (binary->sites.count > MAX_SITES)
		table_free_all(&binary->sites);
}

/*
 * Before 3.11, only the file's name gives the version. A build without the GIL, which is not
 * supported, has a "t" after it.
 */
static const struct python_layout *python_layout_of(const struct binary *binary)
{
	const char *version = strstr(binary->name, "python3.");
	unsigned long minor = 0, number;
	char *rest = NULL;

	if (version)
		minor = strtoul(version + strlen("python3."), &rest, 10);
	if (binary->python_version.st_size &&
	    unwind_tables_read(&binary->tables, binary->python_version.st_value, &number,
			       sizeof(number)))
		minor = number >> 24 == 3 ? number >> 16 & 0xff : 0;
	return rest && *rest == 't' ? NULL : python_layout_find(minor);
}

struct python_runtime binary_python(const struct binary *binary, uint64_t offset, uintptr_t address)
{
	const GElf_Sym *runtime = &binary->python_runtime;
	/* A mapping starts at a page, which may lie before its segment. */
	uint64_t last = offset | (getpagesize() - 1);
	uint64_t place = unwind_tables_address(&binary->tables, offset) ?:
				 unwind_tables_address(&binary->tables, last) - (last - offset);

	if (!runtime->st_size)
		return (struct python_runtime){ 0 };
	return (struct python_runtime){ python_layout_of(binary),
					address - place + runtime->st_value, runtime->st_size };
}
