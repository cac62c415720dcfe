// SPDX-License-Identifier: MIT
#include "source/memory/short_lived.h"

#include <errno.h>
#include <fnmatch.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/util.h"
#include "source/memory/region_finder.h"
#include "source/source.h"
#include "uapi/preload.h"

/*
 * With a lower limit on open files, nothing is watched. The perf events take descriptors for each
 * thread and CPU, and descriptors for regions matter more.
 */
#define FEWEST_DESCRIPTORS 1024
/*
 * A change is told a moment before its result can be seen: a region is mapped before it is filled
 * in, and a process has an id before it is in /proc.
 */
#define SETTLE_TIME (100 * NS_PER_MS)
/*
 * Each mapping ends a long sleep, even one of plain memory. At this rate, short sleeps cost less.
 */
#define OFTEN (2 * SOURCE_USUAL_PERIOD)
/* By then, the processes that outlived an overflow have been searched. */
#define DOUBT_TIME (150 * NS_PER_MS)
#define FIRST_KNOWN_LIMIT 1024

struct known_process {
	pid_t pid;
	int64_t gstreamer_since; /* when it first loaded a GStreamer plugin, or zero */
	bool has_plugin;
	bool is_scanner; /* GStreamer's helper, which loads every plugin and runs none */
	bool has_environment; /* so it hands its regions over */
	bool has_region, is_attached; /* the recorder has found these */
};

void short_lived_watch(struct short_lived *short_lived, pid_t pid)
{
	const struct process_change running = { .kind = CHANGE_RUNNING, .pid = pid };

	if (sysconf(_SC_OPEN_MAX) < FEWEST_DESCRIPTORS)
		return;
	short_lived->tree.with_data = short_lived->lives.without_maps = true;
	short_lived->lives.poll_fd = short_lived->tree.poll_fd;
	tree_add(&short_lived->tree, running, true);
	tree_add(&short_lived->lives, running, true);
}

static void short_lived_add(struct short_lived *short_lived, struct short_lived_process process)
{
	for (size_t i = short_lived->count; i--;) {
		if (short_lived->list[i].pid != process.pid)
			continue;
		short_lived->list[i].lacked_plugin |= process.lacked_plugin;
		return;
	}
	if (!array_reserve(short_lived->list, short_lived->capacity, short_lived->count + 1))
		short_lived->list[short_lived->count++] = process;
}

/* NULL when out of memory. */
static struct known_process *known_get(struct short_lived *short_lived, pid_t pid)
{
	struct known_process *known = table_get_or_add(&short_lived->known, pid, sizeof(*known));

	if (known)
		known->pid = pid;
	return known;
}

void short_lived_note_found(struct short_lived *short_lived, pid_t pid, bool whole)
{
	struct known_process *known =
		short_lived->tree.with_data ? known_get(short_lived, pid) : NULL;

	if (!known)
		return;
	known->has_region |= !whole;
	known->is_attached |= whole;
}

static void take_mapping(struct short_lived *short_lived, const struct process_change *change)
{
	const char *name = strrchr(change->path, '/') + 1;
	bool has_plugin = !strcmp(name, "libgststagetrace.so");
	bool is_scanner = !strcmp(name, "gst-plugin-scanner");
	/* The files of GStreamer's libraries end in a version, and those of its plugins do not. */
	bool is_plugin = !fnmatch("libgst*.so", name, 0);
	/* Only a command gets the preloaded library together with the recorder's variable. */
	bool has_environment = strstr(name, PRELOAD_NAME) && getenv(CONTACT_VARIABLE);
	struct known_process *known = table_get(&short_lived->known, change->pid);

	if (known && known->is_scanner)
		return;
	if (!strcmp(change->path, REGION_LINK))
		short_lived_add(short_lived,
				(struct short_lived_process){ change->pid, change->time, false });
	if (!(is_scanner || is_plugin || has_environment) ||
	    !(known = known_get(short_lived, change->pid)))
		return;
	known->has_plugin |= has_plugin;
	known->is_scanner = is_scanner;
	known->has_environment |= has_environment;
	if (is_plugin && !known->gstreamer_since)
		known->gstreamer_since = change->time;
}

static void take_exit(struct short_lived *short_lived, const struct process_change *change)
{
	struct known_process *removed = table_remove(&short_lived->known, change->pid);
	struct known_process known = removed ? *removed : (struct known_process){ 0 };

	free(removed);
	if (known.is_attached || known.is_scanner)
		return;
	if (known.gstreamer_since && !known.has_plugin)
		short_lived_add(short_lived, (struct short_lived_process){
						     change->pid, known.gstreamer_since, true });
	else if (change->time < short_lived->doubt_until && !known.has_environment &&
		 !known.has_region)
		short_lived_add(short_lived, (struct short_lived_process){
						     change->pid, short_lived->doubt_from, false });
}

static void take_change(struct short_lived *short_lived, const struct process_change *change)
{
	pid_t source = change->kind == CHANGE_FORK ? change->parent : change->pid;
	struct known_process *before = table_get(&short_lived->known, source), *child;

	if (change->kind == CHANGE_MAP) {
		take_mapping(short_lived, change);
	} else if (change->kind == CHANGE_EXIT) {
		take_exit(short_lived, change);
	} else if (change->kind == CHANGE_EXEC && before) {
		before->has_environment = false;
		before->has_plugin &= !!before->gstreamer_since;
	} else if (change->kind == CHANGE_FORK && before &&
		   (child = known_get(short_lived, change->pid))) {
		child->has_plugin = before->has_plugin;
		child->has_environment = before->has_environment;
	}
}

/* In time order, take the mappings that @tree has, and all other changes from @lives. */
static void take_after_overflow(struct short_lived *short_lived)
{
	const struct tree *tree = &short_lived->tree, *lives = &short_lived->lives;
	size_t map = 0, life = 0;

	if (tree->lost_since > short_lived->doubt_until)
		short_lived->doubt_from = tree->lost_since;
	short_lived->doubt_until = tree->read_at + DOUBT_TIME;
	while (map < tree->count || life < lives->count) {
		if (map == tree->count ||
		    (life < lives->count && lives->changes[life].time < tree->changes[map].time))
			take_change(short_lived, &lives->changes[life++]);
		else if (tree->changes[map++].kind == CHANGE_MAP)
			take_mapping(short_lived, &tree->changes[map - 1]);
	}
}

/* An exit can be lost, or be told before the process's region is found. */
static void forget_gone(struct short_lived *short_lived)
{
	struct table alive = { 0 };
	struct known_process *known;

	if (short_lived->known.count < MAX(short_lived->known_limit, FIRST_KNOWN_LIMIT))
		return;
	table_for_each(&short_lived->known, known)
		if ((kill(known->pid, 0) && errno == ESRCH) || table_put(&alive, known->pid, known))
			free(known);
	table_release(&short_lived->known);
	short_lived->known = alive;
	short_lived->known_limit = 2 * alive.count;
}

void short_lived_read(struct short_lived *short_lived)
{
	struct tree *tree = &short_lived->tree;

	if (!tree->with_data)
		return;
	tree_read(tree);
	tree_read(&short_lived->lives);
	short_lived->maps_often =
		tree->had_records && tree->read_at - short_lived->records_at < OFTEN;
	if (tree->had_records)
		short_lived->records_at = tree->read_at;
	if (tree->count || tree->lost_since)
		short_lived->changed_at = tree->read_at;
	if (short_lived->lives.count || short_lived->lives.lost_since)
		short_lived->lives_changed_at = tree->read_at;
	if (tree->lost_since)
		take_after_overflow(short_lived);
	for (size_t i = 0; !tree->lost_since && i < tree->count; i++)
		take_change(short_lived, &tree->changes[i]);
	tree_clear(tree);
	tree_clear(&short_lived->lives);
	forget_gone(short_lived);
}

/* A process that gains privileges loses its perf events, and seems to be ending from then on. */
static bool tree_tells_all(const struct tree *tree)
{
	return tree->rings && !tree->polled_count && !tree->ending_count;
}

bool short_lived_tells_all(const struct short_lived *short_lived)
{
	return tree_tells_all(&short_lived->tree) && tree_tells_all(&short_lived->lives);
}

static int64_t settled_at(const struct short_lived *short_lived, int64_t changed_at)
{
	if (!changed_at || !short_lived_tells_all(short_lived) ||
	    tree_has_unread(&short_lived->lives))
		return INT64_MAX;
	return changed_at + SETTLE_TIME;
}

int64_t short_lived_settled_at(const struct short_lived *short_lived)
{
	return settled_at(short_lived, short_lived->changed_at);
}

int64_t short_lived_forks_settled_at(const struct short_lived *short_lived)
{
	return settled_at(short_lived, short_lived->lives_changed_at);
}

/*
 * A program that has just started or loaded a library is the most likely to speed up, so the sleep
 * grows with the time since then.
 */
int64_t short_lived_patience(const struct short_lived *short_lived)
{
	const struct tree *tree = &short_lived->tree;

	if (!tree_tells_all(tree) || short_lived->maps_often || short_lived->count ||
	    tree->read_at <= short_lived->doubt_until)
		return 0;
	return tree->read_at - short_lived->changed_at;
}

void short_lived_release(struct short_lived *short_lived)
{
	tree_release(&short_lived->tree);
	tree_release(&short_lived->lives);
	table_free_all(&short_lived->known);
	free(short_lived->list);
}
