// SPDX-License-Identifier: MIT
#include "source/bpf/planter.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/util.h"

IMAGE_DEFINE(user);

struct program {
	struct probe_rule rule;
	struct bpf_object *object;
	int fd;
};

static const struct probe_rule return_site = { .role = PROBE_RETURN_SITE };

static int planter_program(struct planter *planter, const struct probe_rule *wanted)
{
	struct probe_rule rule = *wanted;
	struct bpf_object *object;
	int err;

	rule.process = planter->process;
	for (size_t i = 0; i < planter->count; i++)
		if (!memcmp(&planter->programs[i].rule, &rule, sizeof(rule)))
			return planter->programs[i].fd;
	if (array_reserve(planter->programs, planter->capacity, planter->count + 1))
		return -ENOMEM;
	err = channel_load(planter->channel, &user_image, &rule, sizeof(rule), &object);
	if (err)
		return err;
	planter->programs[planter->count] =
		(struct program){ rule, object, channel_program(object, "on_hit") };
	return planter->programs[planter->count++].fd;
}

void planter_init(struct planter *planter, struct channel *channel, pid_t pid)
{
	*planter = (struct planter){ .channel = channel,
				     .process = channel_mistakes_id(pid) ? pid : 0 };
}

int planter_prepare(struct planter *planter, const struct plans *plans)
{
	int result = links_check_uprobes();

	for (const struct plan *plan = plans->first; plan; plan = plan->next) {
		for (size_t i = 0; result >= 0 && i < plan->count; i++) {
			result = planter_program(planter, &plan->plants[i].rule);
			if (result >= 0 && plan->plants[i].rule.flags & PROBE_ESCAPES)
				result = planter_program(planter, &return_site);
		}
	}
	return MIN(result, 0);
}

int planter_plant(struct planter *planter, const struct plan *plan, bool ends, pid_t pid,
		  struct links *links)
{
	int err = 0;

	for (size_t i = 0; !err && i < plan->count; i++) {
		const struct plant *plant = &plan->plants[i];
		struct uprobes uprobes = { .file = plan->file,
					   .offsets = plant->offsets,
					   .semaphores = plant->semaphores,
					   .count = plant->count };

		if (ends != (plant->rule.role == PROBE_EXIT || plant->rule.role == PROBE_END))
			continue;
		uprobes.program = planter_program(planter, &plant->rule);
		err = uprobes.program < 0 ? uprobes.program :
					    links_add_uprobes(links, pid, &uprobes);
	}
	return err;
}

int planter_plant_return(struct planter *planter, uint64_t address, pid_t pid, struct links *links)
{
	int program = planter_program(planter, &return_site);

	return program < 0 ? program : links_add_at(links, pid, program, address);
}

void planter_release(struct planter *planter)
{
	while (planter->count)
		channel_unload(planter->channel, planter->programs[--planter->count].object);
	free(planter->programs);
}
