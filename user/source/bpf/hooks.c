// SPDX-License-Identifier: MIT
#include "source/bpf/hooks.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "source/bpf/channel.h"
#include "source/bpf/exits.h"
#include "source/elf/mapping.h"
#include "source/elf/function_bounds.h"
#include "uapi/user_probes.h"

#define MAX_CALLERS 256

struct places {
	uint64_t *offsets;
	size_t count, capacity;
};

/* Functions may share their code, or be one function under two names. */
static int places_add(struct places *places, uint64_t offset)
{
	for (size_t i = 0; i < places->count; i++)
		if (places->offsets[i] == offset)
			return 0;
	if (array_reserve(places->offsets, places->capacity, places->count + 1))
		return -ENOMEM;
	places->offsets[places->count++] = offset;
	return 0;
}

/* Leaves @places empty. */
static int hooks_attach_places(struct hooks *hooks, const struct symbols *symbols,
			       const char *program, struct places *places)
{
	const struct uprobes uprobes = { .program = channel_program(hooks->object, program),
					 .file = symbols->fd,
					 .offsets = places->offsets,
					 .count = places->count };

	places->count = 0;
	return links_add_uprobes(&hooks->links, hooks->pid, &uprobes);
}

static int hooks_find_exits(struct hooks *hooks, const struct symbols *symbols,
			    const struct function *function, struct places *places)
{
	struct exits exits;
	int err = 0;

	exits_follow(&exits, symbols, function);
	if (exits.flags & PROBE_ESCAPES)
		err = table_put(&hooks->escaping, function->offset, hooks);
	for (size_t i = 0; !err && i < exits.count; i++)
		err = places_add(places, exits.offsets[i]);
	return err;
}

static bool hook_find(const struct hook *hook, const struct symbols *symbols,
		      struct function *found)
{
	struct function function;
	struct exits exits;

	if (!symbols_function(symbols, hook->function, &function))
		return false;
	if (hook->wrapper) {
		exits_find(&exits, symbols, &function);
		if (exits.count || exits.jump_count != 1 || exits.jumps_elsewhere ||
		    !function_bounds_find(symbols, exits.jumps[0], &function) ||
		    function.offset != exits.jumps[0])
			return false;
	}
	*found = function;
	return true;
}

int hooks_attach(struct hooks *hooks, const struct symbols *symbols, const struct hook *list,
		 size_t count)
{
	struct function *found = calloc(count, sizeof(*found));
	struct places places = { 0 };
	int err = found ? 0 : -ENOMEM;

	for (size_t i = 0; !err && i < count; i++) {
		if (!hook_find(&list[i], symbols, &found[i]))
			err = list[i].optional ? 0 : -ENOEXEC;
		else if (list[i].returns)
			err = hooks_find_exits(hooks, symbols, &found[i], &places);
	}
	exits_unload_disassembler();
	/*
	 * The exits are attached first, so that every call whose entry is seen also has its end
	 * seen.
	 */
	err = err ?: hooks_attach_places(hooks, symbols, "on_exit", &places);
	for (size_t i = 0; !err && i < count; i++) {
		if (found[i].offset)
			err = places_add(&places, found[i].offset);
		if (!err && (i + 1 == count || strcmp(list[i].program, list[i + 1].program) != 0))
			err = hooks_attach_places(hooks, symbols, list[i].program, &places);
	}
	free(places.offsets);
	free(found);
	return err;
}

bool hooks_take_missed(struct hooks *hooks, const struct missed_return *missed)
{
	struct mapping mapping;

	if (!hooks->escaping.count)
		return false;
	if (table_get(&hooks->callers, missed->caller))
		return true;
	if (hooks->site != missed->site) {
		if (mapping_at(hooks->pid, missed->site, &mapping))
			return false;
		hooks->site = missed->site;
		hooks->site_escapes = table_get(&hooks->escaping, missed->site - mapping.bias);
	}
	if (hooks->site_escapes && hooks->callers.count < MAX_CALLERS &&
	    !table_put(&hooks->callers, missed->caller, hooks))
		links_add_at(&hooks->links, hooks->pid, channel_program(hooks->object, "on_caller"),
			     missed->caller);
	return hooks->site_escapes;
}

void hooks_release(struct hooks *hooks)
{
	links_release(&hooks->links);
	table_release(&hooks->escaping);
	table_release(&hooks->callers);
	hooks->site = 0;
}
