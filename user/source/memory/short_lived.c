// SPDX-License-Identifier: MIT
#include "source/memory/short_lived.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/util.h"
#include "source/memory/region_finder.h"

/*
 * With a lower limit on open files, nothing is watched. The perf events take a descriptor for each
 * thread and CPU, and descriptors for regions matter more.
 */
#define FEWEST_DESCRIPTORS 1024
/* Within this time after a change, every search for regions that it calls for has been made. */
#define QUIET_TIME (2200 * NS_PER_MS)

void short_lived_watch(struct short_lived *short_lived, pid_t pid)
{
	if (sysconf(_SC_OPEN_MAX) < FEWEST_DESCRIPTORS)
		return;
	short_lived->tree.with_data = true;
	tree_add(&short_lived->tree, (struct process_change){ .kind = CHANGE_RUNNING, .pid = pid },
		 true);
}

static bool short_lived_have(const struct short_lived *short_lived, pid_t pid)
{
	for (size_t i = short_lived->count; i--;)
		if (short_lived->list[i].pid == pid)
			return true;
	return false;
}

void short_lived_read(struct short_lived *short_lived)
{
	struct tree *tree = &short_lived->tree;

	if (!tree->with_data)
		return;
	tree_read(tree);
	if (tree->count)
		short_lived->changed_at = tree->read_at;
	for (size_t i = 0; i < tree->count; i++) {
		const struct process_change *change = &tree->changes[i];

		if (change->kind == CHANGE_MAP && !strcmp(change->path, REGION_LINK) &&
		    !short_lived_have(short_lived, change->pid) &&
		    !array_reserve(short_lived->list, short_lived->capacity,
				   short_lived->count + 1))
			short_lived->list[short_lived->count++] =
				(struct short_lived_process){ change->pid, change->time };
	}
	tree_clear(tree);
}

/* A process that gains privileges loses its perf events, and seems to be ending from then on. */
bool short_lived_is_quiet(const struct short_lived *short_lived)
{
	const struct tree *tree = &short_lived->tree;

	return tree->with_data && !tree->polled_count && !tree->ending_count &&
	       !tree->had_records && !short_lived->count &&
	       tree->read_at - short_lived->changed_at > QUIET_TIME;
}

void short_lived_release(struct short_lived *short_lived)
{
	tree_release(&short_lived->tree);
	free(short_lived->list);
}
