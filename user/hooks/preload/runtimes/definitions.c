// SPDX-License-Identifier: MIT
/*
 * A thread claims an entry of either table, fills it, and releases its last word, which pairs with
 * the acquire in each lookup. Two threads may add the same thing twice. An entry is given up only
 * when its file has been unloaded, so that no call can come from there.
 */
#include "hooks/preload/runtimes/definitions.h"

#include <dlfcn.h>
#include <stdio.h>

#include "hooks/preload/hook.h"
#include "hooks/preload/loaded_file.h"
#include "hooks/preload/runtimes/report.h"
#include "sdk/layout.h"

#if HAS_TRAMPOLINE

#define MAX_CALLERS 256
/* Code that is in no file, such as a JIT compiler's, is taken in parts of this size. */
#define CODE_PART (1 << 20)
/* In struct caller's @end: the file has been unloaded, and the entry may be reused. */
#define UNLOADED 1

/*
 * A file that calls entry points. Its row of targets[] has the function that each symbol resolves
 * to from there, since a process may have several copies of a runtime.
 */
static struct caller {
	uintptr_t start, end;
	bool is_file;
} callers[MAX_CALLERS];
static struct target {
	void *function;
	int version;
} targets[MAX_CALLERS][SYMBOL_COUNT];
static unsigned int caller_count;

/* What the stubs that have no symbol stand in for. */
static struct definition bindings[SPARE_STUBS];
static unsigned int binding_count;

static bool index_claim(unsigned int *count, unsigned int limit, unsigned int *index)
{
	*index = load_relaxed(count);
	while (*index < limit)
		if (compare_swap(count, index, *index + 1))
			return true;
	return false;
}

void *definition_beside(const void *function, const char *name)
{
	struct loaded_file file;
	void *found = loaded_file_at(&file, function) ? loaded_file_find(&file, name) : NULL;

	dlerror();
	return found;
}

static struct definition definition_new(const struct entry_point *entry, void *function)
{
	const struct runtime *runtime = &runtimes[entry->runtime];

	return (struct definition){ entry, function,
				    function && runtime->version ? runtime->version(function) : 0 };
}

bool definition_is_known(const struct definition *definition)
{
	const struct runtime *runtime = &runtimes[definition->entry->runtime];
	int version = definition->version;
	char text[32];

	if (!version || (version >= runtime->oldest && version <= runtime->newest))
		return definition->function;
	snprintf(text, sizeof(text), "%d.%d", version / 100, version % 100);
	runtime_refuse(runtime->name, text);
	return false;
}

/*
 * Finds the real function for a call from @caller. While a runtime has only one copy, @caller is
 * a return address. After a tail call that may be in any file, so all are searched in the end. A
 * caller that was loaded before this library is ignored. It is the program or another preloaded
 * hook, and a search from that hook would find the hook itself.
 */
static void *symbol_resolve(const struct entry_point *entry, const void *caller)
{
	struct loaded_file own, file;
	void *function = NULL;

	loaded_file_at(&own, callers);
	if (loaded_file_at(&file, caller) && file.index < own.index)
		caller = NULL;
	if (runtimes[entry->runtime].has_symbol_versions)
		function = definition_beside(caller, entry->symbol);
	if (!function)
		function = hook_find(entry->symbol, caller);
	if (!function)
		function = loaded_files_find(entry->symbol, caller);
	/* Keep the library loaded, since the function's address is remembered. */
	if (loaded_file_at(&file, function))
		loaded_file_open(&file);
	dlerror();
	return function;
}

static bool caller_claim(unsigned int *index)
{
	for (*index = 0; *index < load_relaxed(&caller_count); ++*index) {
		uintptr_t unloaded = UNLOADED;

		if (!compare_swap(&callers[*index].end, &unloaded, 0))
			continue;
		for (size_t i = 0; i < SYMBOL_COUNT; i++)
			store_relaxed(&targets[*index][i].function, NULL);
		return true;
	}
	return index_claim(&caller_count, MAX_CALLERS, index);
}

void definitions_forget_unloaded(void)
{
	for (unsigned int i = 0; i < load_relaxed(&caller_count); i++) {
		uintptr_t end = load_acquire(&callers[i].end);
		struct loaded_file file;

		if (end > UNLOADED && callers[i].is_file &&
		    (!loaded_file_at(&file, (void *)callers[i].start) || file.end != end))
			compare_swap(&callers[i].end, &end, UNLOADED);
	}
}

/* NULL when there are too many. */
static struct target *caller_targets(const void *caller)
{
	unsigned int count = load_relaxed(&caller_count), index;
	uintptr_t address = (uintptr_t)caller;
	struct loaded_file file;

	for (index = 0; index < count; index++)
		if (address < load_acquire(&callers[index].end) && address >= callers[index].start)
			return targets[index];
	if (!caller_claim(&index))
		return NULL;
	callers[index].is_file = loaded_file_at(&file, caller);
	if (!callers[index].is_file) {
		file.start = address - address % CODE_PART;
		file.end = file.start + CODE_PART;
	}
	callers[index].start = file.start;
	store_release(&callers[index].end, file.end);
	return targets[index];
}

struct definition definition_of_stub(size_t number, const void *caller)
{
	const struct entry_point *entry;
	struct definition definition;
	struct target *target;

	if (number < SPARE_STUBS)
		return bindings[number];
	entry = &entry_points[number - SPARE_STUBS];
	target = caller_targets(caller);
	target = target ? target + (entry - entry_points) : NULL;
	if (target && load_acquire(&target->function))
		return (struct definition){ entry, load_relaxed(&target->function),
					    load_relaxed(&target->version) };
	definition = definition_new(entry, symbol_resolve(entry, caller));
	if (target) {
		store_relaxed(&target->version, definition.version);
		store_release(&target->function, definition.function);
	}
	return definition;
}

static bool is_stub(const void *function)
{
	return (uintptr_t)function - (uintptr_t)trampoline_stubs <
	       (FIRST_IMPORT_STUB + IMPORT_STUBS) * STUB_SIZE;
}

/* A stub that stands in for @definition, or its own function when none is left. */
static void *definition_bind(struct definition definition)
{
	unsigned int count = load_relaxed(&binding_count), index = 0;

	while (index < count && (load_acquire(&bindings[index].function) != definition.function ||
				 bindings[index].entry != definition.entry))
		index++;
	if (index == count) {
		if (!index_claim(&binding_count, SPARE_STUBS, &index))
			return definition.function;
		bindings[index].entry = definition.entry;
		bindings[index].version = definition.version;
		store_release(&bindings[index].function, definition.function);
	}
	return (void *)(trampoline_stubs + (size_t)index * STUB_SIZE);
}

void definitions_replace(enum slot_table table, void **functions, int version)
{
	for (const struct entry_point *entry = entry_points + SYMBOL_COUNT;
	     functions && entry < entry_points + ENTRY_POINT_COUNT; entry++) {
		void *function;

		if (entry->table != table || version < entry->since ||
		    (entry->until && version >= entry->until))
			continue;
		function = load_relaxed(&functions[entry->slot]);
		if (function && !is_stub(function))
			loaded_file_write(
				&functions[entry->slot],
				definition_bind((struct definition){ entry, function, version }));
	}
}

#ifdef __GLIBC__

#if defined(__x86_64__)
#define DLSYM_VERSION "GLIBC_2.2.5"
#elif defined(__aarch64__)
#define DLSYM_VERSION "GLIBC_2.17"
#else
#define DLSYM_VERSION "GLIBC_2.4"
#endif

/* This library's code lies between its ELF header and its dynamic section. */
extern const char code_start[] __asm__("__ehdr_start") __attribute__((visibility("hidden")));
extern const char code_end[] __asm__("_DYNAMIC") __attribute__((visibility("hidden")));

/* A sanitizer looks up strcmp() itself with dlsym(), so that cannot be called here. */
static const struct entry_point *symbol_find(const char *name)
{
	for (const struct entry_point *entry = entry_points; entry < entry_points + SYMBOL_COUNT;
	     entry++)
		for (size_t i = 0; entry->symbol[i] == name[i]; i++)
			if (!name[i])
				return entry;
	return NULL;
}

/*
 * A program that loads a runtime with dlopen() gets a stub for it. One that only asks whether the
 * runtime is there must not find the stub of its symbol.
 */
static void *dlsym_entry_point(void *handle, const char *name)
{
	void *function = dlsym(handle, name);
	struct definition definition;
	struct loaded_file file;

	if (is_stub(function) && handle == RTLD_DEFAULT)
		function = hook_find(name, __builtin_return_address(0));
	else if (is_stub(function))
		function = dlsym(RTLD_NEXT, name);
	else if (!function)
		return NULL;
	/* This fails too, and leaves the message for dlerror(). */
	if (!function) {
		(void)dlsym(RTLD_NEXT, name);
		return NULL;
	}
	definition = definition_new(symbol_find(name), function);
	if (!loaded_file_at(&file, function) || !definition_is_known(&definition))
		return function;
	loaded_file_open(&file);
	return definition_bind(definition);
}

/*
 * The C library's dlsym() chooses its scope by its return address. So this does not call it, but
 * gives the function for the stub to jump to.
 */
void *dlsym_choose(void *handle, const char *name, const void *caller)
{
	static void *next;
	bool is_own = (const char *)caller >= code_start && (const char *)caller < code_end;

	if (!load_relaxed(&next))
		store_relaxed(&next, dlvsym(RTLD_NEXT, "dlsym", DLSYM_VERSION));
	return is_own || handle == RTLD_NEXT || !name || !symbol_find(name) ?
		       load_relaxed(&next) :
		       (void *)dlsym_entry_point;
}

#endif
#endif
