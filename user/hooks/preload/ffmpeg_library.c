// SPDX-License-Identifier: MIT
/*
 * The file that makes a call decides which copy of FFmpeg the loader would have bound it to. A
 * pointer to a function may have been handed to another file, though. An object's AVClass lies in
 * the library that made the object, so if the call has an object, that decides which copy is used.
 *
 * A thread claims an entry of either table, fills it, and releases its @ready, which pairs with the
 * acquire in each lookup. Nobody waits: two threads may add the same thing twice. A site is given
 * up only when its file has been unloaded, so that no call can come from there.
 */
#include "hooks/preload/ffmpeg_library.h"

#include <dlfcn.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdint.h>
#include <string.h>

#include "base/table.h"
#include "base/util.h"
#include "hooks/preload/loaded_file.h"
#include "sdk/layout.h"

#define MAX_LIBRARIES 64
#define SITE_BUCKETS 128
#define SITES_PER_BUCKET 8

/* A file that defines a hooked function. It stays loaded from then on. */
struct library {
	uintptr_t start, end;
	void *handle;
	bool ready;
	int version; /* as libavcodec's; zero if it is no library of FFmpeg's */
	void *functions[FFMPEG_MAX_HOOKS];
};

/* What one hook does for the calls from one place. */
struct site {
	uintptr_t caller;
	bool ready;
	bool from_program;
	unsigned int symbol;
	void *function;
	struct library *library;
};

static const struct {
	const char *pattern;
	const char *version_function;
	int version_offset;
} kinds[] = {
	{ "libavcodec*.so*", "avcodec_version", 0 },
	{ "libavformat*.so*", "avformat_version", 0 },
	{ "libavdevice*.so*", "avformat_version", 0 },
	{ "libavfilter*.so*", "avfilter_version", FFMPEG_FILTER_LAG },
	{ "libavutil*.so*", NULL, 0 },
	/* GStreamer's own stages already cover what this does with FFmpeg. */
	{ "libgstlibav.so", NULL, 0 },
};

static struct library libraries[MAX_LIBRARIES];
static unsigned int library_count;
static struct site sites[SITE_BUCKETS][SITES_PER_BUCKET];

/* Its place in kinds[], or -1. */
static int file_kind(const struct loaded_file *file)
{
	const char *slash = strrchr(file->path, '/');

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (!fnmatch(kinds[i].pattern, slash ? slash + 1 : file->path, 0))
			return (int)i;
	return -1;
}

static struct library *library_add(const void *address)
{
	unsigned int (*version)(void) = NULL, index = load_relaxed(&library_count);
	struct library *library;
	struct loaded_file file;
	int kind;

	if (!loaded_file_at(&file, address))
		return NULL;
	do {
		if (index == MAX_LIBRARIES)
			return NULL;
	} while (!compare_swap(&library_count, &index, index + 1));
	kind = file_kind(&file);
	library = &libraries[index];
	library->start = file.start;
	library->end = file.end;
	library->handle = loaded_file_open(&file);
	if (kind >= 0 && kinds[kind].version_function)
		version = loaded_handle_find(library->handle, kinds[kind].version_function);
	library->version = version ? (int)(version() >> 16) + kinds[kind].version_offset : 0;
	store_release(&library->ready, true);
	return library;
}

static struct library *library_known(const void *address)
{
	unsigned int count = load_relaxed(&library_count);

	for (struct library *library = libraries; library < libraries + count; library++)
		if (load_acquire(&library->ready) && (uintptr_t)address >= library->start &&
		    (uintptr_t)address < library->end)
			return library;
	return NULL;
}

static struct library *library_of(const void *function)
{
	return library_known(function) ?: library_add(function);
}

static int function_version(const void *function)
{
	const struct library *library = library_of(function);

	return library ? library->version : 0;
}

/*
 * The loader looks in the global scope, and then in what the caller depends on. FFmpeg's symbols
 * carry their major version, so a global one of another version is passed over.
 */
static struct site site_resolve(struct ffmpeg_symbol symbol, const void *caller)
{
	struct site site = { .caller = (uintptr_t)caller, .symbol = symbol.index };
	void *global = dlsym(RTLD_NEXT, symbol.name), *local = NULL;
	struct loaded_file file;

	site.from_program = true;
	if (loaded_file_at(&file, caller)) {
		site.from_program = file_kind(&file) < 0;
		local = loaded_file_find(&file, symbol.name);
	}
	if (global && local && global != local && function_version(global) &&
	    function_version(global) != function_version(local))
		global = NULL;
	site.function = global ?: local ?: loaded_files_find(symbol.name, caller);
	site.library = library_of(site.function);
	return site;
}

static struct site site_get(struct ffmpeg_symbol symbol, const void *caller)
{
	struct site *bucket = sites[hash_u64((uintptr_t)caller + symbol.index) % SITE_BUCKETS];
	int saved_errno = errno;
	struct site site;

	for (size_t i = 0; i < SITES_PER_BUCKET; i++)
		if (load_acquire(&bucket[i].caller) == (uintptr_t)caller &&
		    load_acquire(&bucket[i].ready) && bucket[i].symbol == symbol.index)
			return bucket[i];
	site = site_resolve(symbol, caller);
	for (size_t i = 0; site.function && i < SITES_PER_BUCKET; i++) {
		uintptr_t none = 0;

		if (!compare_swap(&bucket[i].caller, &none, site.caller))
			continue;
		bucket[i].from_program = site.from_program;
		bucket[i].symbol = site.symbol;
		bucket[i].function = site.function;
		bucket[i].library = site.library;
		store_release(&bucket[i].ready, true);
		break;
	}
	dlerror();
	errno = saved_errno;
	return site;
}

void ffmpeg_library_forget_unloaded(void)
{
	struct loaded_file file;

	for (size_t i = 0; i < SITE_BUCKETS; i++)
		for (struct site *site = sites[i]; site < sites[i] + SITES_PER_BUCKET; site++)
			if (load_acquire(&site->ready) &&
			    !loaded_file_at(&file, (void *)load_relaxed(&site->caller)) &&
			    __atomic_exchange_n(&site->ready, false, __ATOMIC_ACQ_REL))
				store_release(&site->caller, 0);
}

static bool library_is_known(const struct library *library)
{
	return library && library->version >= FFMPEG_OLDEST && library->version <= FFMPEG_NEWEST;
}

/* Have @site go to the library that made the object of @class. */
static void site_redirect(struct site *site, struct ffmpeg_symbol symbol, const void *class)
{
	struct library *maker = library_known(class);
	void *function = maker ? load_relaxed(&maker->functions[symbol.index]) : NULL;
	int saved_errno = errno;

	if (maker == site->library)
		return;
	if (!function) {
		maker = maker ?: library_add(class);
		function = maker ? loaded_handle_find(maker->handle, symbol.name) : NULL;
		if (function)
			store_relaxed(&maker->functions[symbol.index], function);
		dlerror();
		errno = saved_errno;
	}
	if (function) {
		site->function = function;
		site->library = maker;
	}
}

struct ffmpeg_target ffmpeg_library_find(struct ffmpeg_symbol symbol, const void *caller,
					 const void *object)
{
	struct site site = site_get(symbol, caller);

	/*
	 * Redirect only a call that would go to one of FFmpeg's own libraries. Any other definition
	 * is another tool's wrapper, or an unrelated function whose argument may have no class.
	 */
	if (object && site.library && site.library->version)
		site_redirect(&site, symbol, *(const void *const *)object);
	return (struct ffmpeg_target){
		.function = site.function,
		.version = site.library ? site.library->version : 0,
		.layout = library_is_known(site.library) ?
				  &ffmpeg_layouts[site.library->version - FFMPEG_OLDEST] :
				  NULL,
		.from_program = site.from_program,
	};
}
