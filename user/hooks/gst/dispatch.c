// SPDX-License-Identifier: MIT
/*
 * A dispatch calls gst_util_get_timestamp(), and then g_hash_table_lookup() on the table of hooks.
 * We redirect two of libgstreamer's imports: the lookups are answered from an array, and
 * clock_gettime() is left out when the time is only for a dispatch.
 *
 * Other callers need the real time, so they are told apart by where gst_util_get_timestamp() will
 * return to. Such a "site" is taken for a dispatch only once a thread has been seen to go from it
 * straight to a lookup in the table of hooks. Nothing about GStreamer's code is taken on trust: if
 * it does not behave like this, nothing is left out.
 *
 * dispatch_shorten() writes the variables before it redirects the imports. After that, any thread
 * may add to @sites or clear @shortened, and a reader that misses either change by a moment does no
 * harm. GStreamer itself allows no tracer to be added while other threads dispatch.
 */
#include "hooks/gst/dispatch.h"

#include <dlfcn.h>
#include <gst/gst.h>
#include <time.h>

#include "hooks/gst/imports.h"

/* Each dispatch takes two. Once half are taken, further sites keep reading the clock. */
#define SITE_SLOTS 1024
/* The most bytes of code between a dispatch's call for the time and its first lookup. */
#define SITE_LENGTH 96
/* How many words of the stack are searched for a return address. */
#define STACK_WORDS 32

#define load(variable) __atomic_load_n(&(variable), __ATOMIC_RELAXED)
#define store(variable, value) __atomic_store_n(&(variable), (value), __ATOMIC_RELAXED)

static gboolean (*table_replace)(GHashTable *table, gpointer key, gpointer value);
static gpointer (*table_lookup)(GHashTable *table, gconstpointer key);
/* The time is only passed on, since its layout depends on how GStreamer was built. */
static int (*clock_read)(clockid_t clock, void *time);

static GHashTable *hook_table;
static bool had_tracers;
static GHashTable *shortened; /* @hook_table while only our hooks are in it, and otherwise NULL */
static gpointer *hook_lists; /* a copy of that table, whose keys are quarks */
static guintptr hook_count;

/* Where clock_gettime() returns to in gst_util_get_timestamp(). */
static guintptr timestamp_code;
/* Where that function keeps its own return address, in words from its struct timespec. */
static ptrdiff_t site_index;

static guintptr sites[SITE_SLOTS];
static unsigned int site_count;
/* The latest site not in @sites. The shared copy spares the lookups a thread-local's cost. */
static guintptr new_site;
static __thread guintptr thread_new_site;

static bool redirect(const char *name, void *replacement, void *original)
{
	return imports_redirect(G_OBJECT_CLASS(g_type_class_ref(GST_TYPE_PAD))->dispose, name,
				replacement, original);
}

/* On 32 bits, code with a 64-bit time_t calls it by another name. */
static bool redirect_clock(void *replacement)
{
	return redirect("clock_gettime", replacement, &clock_read) ||
	       redirect("__clock_gettime64", replacement, &clock_read);
}

static __thread bool is_registering;

/* This is how GStreamer registers a hook, whether ours or a later tracer's. */
static gboolean on_replace(GHashTable *table, gpointer key, gpointer value)
{
	if (is_registering && !hook_table) {
		had_tracers = g_hash_table_size(table);
		/* The reference keeps another table from getting its address. */
		store(hook_table, g_hash_table_ref(table));
	}
	if (table == load(hook_table))
		store(shortened, NULL);
	return table_replace(table, key, value);
}

void dispatch_watch(void)
{
	is_registering = redirect("g_hash_table_replace", on_replace, &table_replace);
}

/* The slot that has @site, or else the empty one where it belongs. */
static inline guintptr *site_slot(guintptr site)
{
	size_t i = site % SITE_SLOTS;

	while (load(sites[i]) != site && load(sites[i]))
		i = (i + 1) % SITE_SLOTS;
	return &sites[i];
}

/* Returns whether this call was the one to add it. */
static bool site_add(guintptr site)
{
	guintptr empty = 0;

	return !load(*site_slot(site)) && load(site_count) < SITE_SLOTS / 2 &&
	       __atomic_fetch_add(&site_count, 1, __ATOMIC_RELAXED) < SITE_SLOTS / 2 &&
	       __atomic_compare_exchange_n(site_slot(site), &empty, site, false, __ATOMIC_SEQ_CST,
					   __ATOMIC_SEQ_CST);
}

/*
 * The lookup at @code may belong to a dispatch whose site is not known yet. Once that is known, the
 * thread's latest new site is some other call, which may lie just before the dispatch. So @code
 * goes into @sites too, and is used only once.
 */
static __attribute__((noinline, cold)) void site_learn(guintptr code)
{
	guintptr site = thread_new_site;

	if (code - site > SITE_LENGTH)
		return;
	store(new_site, 0);
	if (site_add(code))
		site_add(site);
}

static gpointer on_lookup(GHashTable *table, gconstpointer key)
{
	guintptr code = (guintptr)__builtin_return_address(0);

	if (table != load(shortened) || !table)
		return table_lookup(table, key);
	/* A dispatch's second lookup, with no key, is for tracers that want every hook. */
	if (!key)
		return hook_lists[0];
	if (G_UNLIKELY(code - load(new_site) <= SITE_LENGTH))
		site_learn(code);
	return (guintptr)key < hook_count ? hook_lists[(guintptr)key] : NULL;
}

static __attribute__((noinline, cold)) int read_at_new_site(clockid_t clock, void *time,
							    guintptr site)
{
	thread_new_site = site;
	if (load(new_site) != site)
		store(new_site, site);
	return clock_read(clock, time);
}

static int on_clock(clockid_t clock, void *time)
{
	guintptr site;

	if ((guintptr)__builtin_return_address(0) != timestamp_code || !load(shortened))
		return clock_read(clock, time);
	site = ((const guintptr *)time)[site_index];
	return load(*site_slot(site)) == site ? 0 : read_at_new_site(clock, time, site);
}

/* The stack as clock_gettime() finds it, in one call of gst_util_get_timestamp(). */
struct snapshot {
	guintptr code; /* where clock_gettime() returns to */
	ptrdiff_t time_index; /* where in @words its struct timespec is */
	guintptr words[STACK_WORDS];
};

static __thread struct snapshot *wanted_snapshot;

static __attribute__((no_sanitize_address)) int on_clock_snapshot(clockid_t clock, void *time)
{
	const volatile guintptr *frame = __builtin_frame_address(0);
	struct snapshot *snapshot = wanted_snapshot;

	if (snapshot) {
		snapshot->code = (guintptr)__builtin_return_address(0);
		snapshot->time_index = ((gintptr)time - (gintptr)frame) / (gintptr)sizeof(*frame);
		for (size_t i = 0; i < STACK_WORDS; i++)
			snapshot->words[i] = frame[i];
	}
	return clock_read(clock, time);
}

/* Zero the stack below the caller, so that no address is left there from an earlier call. */
static __attribute__((noinline, no_sanitize_address)) void stack_clear(void)
{
	volatile guintptr words[4 * STACK_WORDS];

	for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
		words[i] = 0;
}

static GstClockTime return_address(void)
{
	return (guintptr)__builtin_return_address(0);
}

/* Calls any function from one and the same site. */
static __attribute__((noinline)) GstClockTime site_call(GstClockTime (*volatile *function)(void))
{
	volatile GstClockTime result;

	stack_clear();
	result = (*function)();
	return result;
}

static bool are_in_one_file(guintptr a, guintptr b)
{
	Dl_info first, second;

	return dladdr((void *)a, &first) && dladdr((void *)b, &second) &&
	       first.dli_fbase == second.dli_fbase;
}

/*
 * Set @timestamp_code and @site_index, by a call from a known site. This fails if the site is not
 * on the stack as it is, as when return addresses are signed. It also fails if there is another of
 * GStreamer's functions in between, since that may have callers with other frames.
 */
static bool site_locate(void)
{
	GstClockTime (*volatile function)(void) = gst_util_get_timestamp;
	struct snapshot snapshot = { 0 };
	guintptr site;

	if (!redirect_clock(on_clock_snapshot))
		return false;
	wanted_snapshot = &snapshot;
	site_call(&function);
	wanted_snapshot = NULL;
	/* Only now, or a saved register could have put a copy of it into the snapshot. */
	function = return_address;
	site = site_call(&function);
	if (snapshot.time_index <= 0 || snapshot.time_index >= STACK_WORDS)
		return false;
	for (ptrdiff_t i = 0; i < STACK_WORDS; i++) {
		guintptr word = snapshot.words[i];

		if (word == site) {
			timestamp_code = snapshot.code;
			site_index = i - snapshot.time_index;
			return true;
		}
		if (word != snapshot.code && are_in_one_file(word, snapshot.code))
			break;
	}
	return false;
}

static bool hooks_copy(void)
{
	GHashTableIter iterator;
	gpointer key;

	for (g_hash_table_iter_init(&iterator, hook_table);
	     g_hash_table_iter_next(&iterator, &key, NULL);)
		hook_count = MAX(hook_count, (guintptr)key + 1);
	hook_lists = hook_count <= G_MAXUINT16 ? g_try_new(gpointer, hook_count) : NULL;
	for (guintptr quark = 0; hook_lists && quark < hook_count; quark++)
		hook_lists[quark] = g_hash_table_lookup(hook_table, (gpointer)quark);
	return hook_lists;
}

void dispatch_shorten(void)
{
	is_registering = false;
	if (!hook_table || had_tracers || !hooks_copy())
		return;
	store(shortened, hook_table);
	if (!redirect("g_hash_table_lookup", on_lookup, &table_lookup))
		return;
	if (site_locate())
		redirect_clock(on_clock);
	else if (clock_read)
		redirect_clock(clock_read);
}
