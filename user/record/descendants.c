// SPDX-License-Identifier: MIT
#include "record/descendants.h"

#include <errno.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/util.h"

#define LONGEST_PERIOD (2 * NS_PER_S)

bool descendants_have(const struct descendants *descendants, pid_t pid)
{
	for (size_t i = 0; i < descendants->count; i++)
		if (descendants->children[i].process.pid == pid)
			return true;
	return false;
}

int descendants_add(struct descendants *descendants, const struct process *process)
{
	if (array_reserve(descendants->children, descendants->capacity, descendants->count + 1))
		return -ENOMEM;
	descendants->children[descendants->count++] =
		(struct child){ .process = *process, .looked_at = process->started };
	return 0;
}

bool descendant_is_alive(const struct child *child)
{
	struct process now;

	return process_find(&now, child->process.pid) && now.stamp == child->process.stamp;
}

void descendants_look(struct descendants *descendants, int64_t now, int64_t settled_at,
		      int64_t execs_settled_at, bool (*look)(void *context, struct child *child),
		      void *context)
{
	for (size_t i = descendants->count; i--;) {
		struct child *child = &descendants->children[i];
		int64_t grown_at = child->process.started + DESCENDANT_SHORT_LIFE;

		if (child->looked_at >= (child->needs_exec ? execs_settled_at : settled_at) &&
		    (child->looked_at >= grown_at || now < grown_at)) {
			child->looked_at = now;
			continue;
		}
		if (now < child->due)
			continue;
		if (!descendant_is_alive(child)) {
			*child = descendants->children[--descendants->count];
			continue;
		}
		child->settled = child->settled || look(context, child);
		child->looked_at = now;
		child->due = now + MIN((now - child->process.started) / 2, LONGEST_PERIOD);
	}
}

void descendants_release(struct descendants *descendants)
{
	free(descendants->children);
	*descendants = (struct descendants){ 0 };
}
