// SPDX-License-Identifier: MIT
/*
 * Only files_scan() writes here, and the loader's lock lets one thread do that at a time. It fills
 * an entry of imports[] before it releases the slot, through which any call of the stub comes.
 *
 * It runs in the middle of a dlopen(), where another dlopen() would run constructors out of order.
 * So it only notes who imports what. The copy that a file links is looked up at its first call.
 */
#include "hooks/preload/imports.h"

#include <errno.h>
#include <string.h>

#include "base/util.h"
#include "hooks/preload/dynamic.h"
#include "hooks/preload/loaded_file.h"
#include "hooks/preload/pid_lock.h"
#include "hooks/preload/runtimes/entry_point.h"
#include "sdk/layout.h"

static HOOK_TLS const void *importer;

const void *import_take_caller(const void *return_address)
{
	const void *caller = importer ?: return_address;

	importer = NULL;
	return caller;
}

#if HAS_TRAMPOLINE

#define MAX_LIBRARY_HOOKS 64

/* The linker gives these names to the ends of the section. */
extern const char *const first_name[] __asm__("__start_library_hooks")
	__attribute__((visibility("hidden")));
extern const char *const last_name[] __asm__("__stop_library_hooks")
	__attribute__((visibility("hidden")));

static struct hooked_symbol {
	const char *name;
	void *hook;
	uintptr_t definition; /* in the first other file that has one */
	uint32_t hash;
	bool has_copies;
	bool is_hidden; /* by a file before this library, which the loader finds first */
} symbols[SYMBOL_COUNT + MAX_LIBRARY_HOOKS];
static unsigned int symbol_count;

static struct import imports[IMPORT_STUBS];
static unsigned int import_count;

/* One pass over the loaded files. */
struct scan {
	size_t index,
		first; /* of the file that is visited, and of the first that it is to look at */
	unsigned long long loads;
	bool is_past_own, found_copy;
};

static void *import_stub(const struct import *import)
{
	return (void *)(trampoline_stubs + (FIRST_IMPORT_STUB + (import - imports)) * STUB_SIZE);
}

const struct import *import_of_stub(size_t number)
{
	return &imports[number - FIRST_IMPORT_STUB];
}

void *import_enter(const struct import *import)
{
	importer = import->slot;
	return symbols[import->symbol].hook;
}

/* Once all have been used, those of unloaded files are used again. NULL if there is none. */
static struct import *import_claim(void)
{
	static unsigned int next;
	struct loaded_file file;

	if (import_count < IMPORT_STUBS)
		return &imports[import_count++];
	for (unsigned int i = 0; i < IMPORT_STUBS; i++) {
		struct import *import = &imports[next++ % IMPORT_STUBS];

		if (!loaded_file_at(&file, import->slot) || !file.protection ||
		    load_relaxed(import->slot) != import_stub(import))
			return import;
	}
	return NULL;
}

static const struct hooked_symbol *copied_symbol_find(const char *name)
{
	uint32_t hash = dynamic_hash(name);

	for (const struct hooked_symbol *symbol = symbols; symbol < symbols + symbol_count;
	     symbol++)
		if (symbol->hash == hash && symbol->has_copies && !strcmp(symbol->name, name))
			return symbol;
	return NULL;
}

#ifdef __GLIBC__
/* It is hooked only so that file_sees_hooks() has a slot to look at. */
LIBC_HOOK(void, __cxa_finalize, void *handle)
{
	NEXT(__cxa_finalize)(handle);
}
#endif

static bool file_holds(const struct loaded_file *file, const void *address)
{
	return (uintptr_t)address >= file->start && (uintptr_t)address < file->end;
}

/*
 * Whether the loader will bind a file's lazy slots to the hooks. It does not if the file was loaded
 * with RTLD_DEEPBIND. Every library has a slot for __cxa_finalize() that is bound at once, and so
 * shows where the loader looks first.
 */
static bool file_sees_hooks(const struct dynamic *dynamic)
{
	struct dynamic_slot slot = { 0 };
	struct loaded_file own;

	loaded_file_at(&own, imports);
	while (dynamic_next_slot(dynamic, &slot))
		if (!slot.in_plt && !strcmp(slot.name, "__cxa_finalize"))
			return file_holds(&own, load_relaxed(slot.address));
	return false;
}

static int file_bind(struct dl_phdr_info *info, size_t size, void *context)
{
	const struct dynamic dynamic = dynamic_read(info);
	struct dynamic_slot slot = { 0 };
	struct scan *scan = context;
	struct loaded_file file;
	bool sees_hooks;

	if (scan->index++ < scan->first || dynamic.is_own ||
	    !loaded_file_at(&file, dynamic.strings))
		return 0;
	sees_hooks = !file.index || file_sees_hooks(&dynamic);
	while (dynamic_next_slot(&dynamic, &slot)) {
		const struct hooked_symbol *symbol = copied_symbol_find(slot.name);
		void *value = symbol ? load_relaxed(slot.address) : NULL;
		/* Until its first call, a lazy slot points into its own file's PLT. */
		bool is_lazy = slot.in_plt && file_holds(&file, value);
		struct import *import;

		if (!symbol || (is_lazy ? !sees_hooks || symbol->is_hidden : value != symbol->hook))
			continue;
		import = import_claim();
		if (!import)
			return 1;
		*import = (struct import){ slot.address, symbol - symbols };
		loaded_file_write(slot.address, import_stub(import));
	}
	return 0;
}

static int file_note_definitions(struct dl_phdr_info *info, size_t size, void *context)
{
	struct scan *scan = context;
	struct dynamic dynamic;

	if (scan->index++ < scan->first)
		return 0;
	dynamic = dynamic_read(info);
	scan->is_past_own |= dynamic.is_own;
	for (struct hooked_symbol *symbol = symbols; symbol < symbols + symbol_count; symbol++) {
		const ElfW(Sym) *found = dynamic_find(&dynamic, symbol->name, symbol->hash);
		uintptr_t address = found ? dynamic.base + found->st_value : 0;

		if (!found)
			continue;
		if (dynamic.is_own)
			symbol->hook = (void *)address;
		else if (!scan->is_past_own)
			symbol->is_hidden = true;
		else if (!symbol->definition)
			symbol->definition = address;
		else if (symbol->definition != address && !symbol->has_copies)
			symbol->has_copies = scan->found_copy = true;
	}
	return 0;
}

static int file_count(struct dl_phdr_info *info, size_t size, void *context)
{
	struct scan *scan = context;

	scan->index++;
	scan->loads = info->dlpi_adds;
	return 0;
}

/* It runs as the callback for the first file, since glibc holds its lock during that. */
static int files_scan(struct dl_phdr_info *info, size_t size, void *context)
{
	static struct scan before;
	static bool has_copies;
	struct scan all = { 0 }, scan = { 0 };
	size_t added;

	if (before.index && before.loads == info->dlpi_adds)
		return 1;
	dl_iterate_phdr(file_count, &all);
	/*
	 * New files are at the end of the loader's list. glibc counts each as a load. musl counts
	 * each dlopen(), but never unloads.
	 */
	added = MAX(all.loads - before.loads, all.index - MIN(before.index, all.index));
	if (added < all.index)
		scan = (struct scan){ .first = all.index - added, .is_past_own = true };
	before = all;
	dl_iterate_phdr(file_note_definitions, &scan);
	has_copies |= scan.found_copy;
	if (has_copies)
		dl_iterate_phdr(file_bind,
				&(struct scan){ .first = scan.found_copy ? 0 : scan.first });
	return 1;
}

static void imports_update(void)
{
	int saved_errno = errno;

	if (load_acquire(&symbol_count))
		dl_iterate_phdr(files_scan, NULL);
	errno = saved_errno;
}

__attribute__((constructor)) static void imports_setup(void)
{
	unsigned int count = SYMBOL_COUNT + MIN(last_name - first_name, MAX_LIBRARY_HOOKS);

	for (unsigned int i = 0; i < count; i++) {
		symbols[i].name =
			i < SYMBOL_COUNT ? entry_points[i].symbol : first_name[i - SYMBOL_COUNT];
		symbols[i].hash = dynamic_hash(symbols[i].name);
	}
	store_release(&symbol_count, count);
	imports_update();
}

#ifdef __GLIBC__

/*
 * Each library's _init() calls this, if anyone defines it, after relocation and before the
 * constructors. dlopen() itself cannot be wrapped, since it searches the paths of its caller.
 */
HOOK(void, __gmon_start__, void)
{
	imports_update();
}

#else

/* musl's dlopen() does not care who calls it. Its dl_iterate_phdr() holds no lock, so we do. */
LIBC_HOOK(void *, dlopen, const char *path, int mode)
{
	static pid_t holder;
	void *handle = NEXT(dlopen)(path, mode);

	pid_lock(&holder);
	imports_update();
	pid_unlock(&holder);
	return handle;
}

#endif
#endif
