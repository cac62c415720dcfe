// SPDX-License-Identifier: MIT
#include "source/bpf/uprobe_attach.h"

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

static int uprobe_attacher_program(struct uprobe_attacher *attacher,
				   const struct probe_rule *wanted)
{
	struct probe_rule rule = *wanted;
	struct bpf_object *object;
	int err;

	rule.process = attacher->process;
	for (size_t i = 0; i < attacher->count; i++)
		if (!memcmp(&attacher->programs[i].rule, &rule, sizeof(rule)))
			return attacher->programs[i].fd;
	if (array_reserve(attacher->programs, attacher->capacity, attacher->count + 1))
		return -ENOMEM;
	err = channel_load(attacher->channel, &user_image, &rule, sizeof(rule), &object);
	if (err)
		return err;
	attacher->programs[attacher->count] =
		(struct program){ rule, object, channel_program(object, "on_hit") };
	return attacher->programs[attacher->count++].fd;
}

void uprobe_attacher_init(struct uprobe_attacher *attacher, struct channel *channel, pid_t pid)
{
	*attacher = (struct uprobe_attacher){ .channel = channel,
					      .process = channel_mistakes_id(pid) ? pid : 0 };
}

int uprobe_attacher_prepare(struct uprobe_attacher *attacher, const struct plans *plans)
{
	int result = links_check_uprobes();

	for (const struct plan *plan = plans->first; plan; plan = plan->next) {
		for (size_t i = 0; result >= 0 && i < plan->count; i++) {
			result = uprobe_attacher_program(attacher, &plan->groups[i].rule);
			if (result >= 0 && plan->groups[i].rule.flags & PROBE_ESCAPES)
				result = uprobe_attacher_program(attacher, &return_site);
		}
	}
	return MIN(result, 0);
}

int uprobe_attacher_attach(struct uprobe_attacher *attacher, const struct plan *plan, bool ends,
			   pid_t pid, struct links *links)
{
	int err = 0;

	for (size_t i = 0; !err && i < plan->count; i++) {
		const struct probe_group *group = &plan->groups[i];
		struct uprobes uprobes = { .file = plan->file,
					   .offsets = group->offsets,
					   .semaphores = group->semaphores,
					   .count = group->count };

		if (ends != (group->rule.role == PROBE_EXIT || group->rule.role == PROBE_END))
			continue;
		uprobes.program = uprobe_attacher_program(attacher, &group->rule);
		err = uprobes.program < 0 ? uprobes.program :
					    links_add_uprobes(links, pid, &uprobes);
	}
	return err;
}

int uprobe_attacher_attach_return(struct uprobe_attacher *attacher, uint64_t address, pid_t pid,
				  struct links *links)
{
	int program = uprobe_attacher_program(attacher, &return_site);

	return program < 0 ? program : links_add_at(links, pid, program, address);
}

void uprobe_attacher_release(struct uprobe_attacher *attacher)
{
	while (attacher->count)
		channel_unload(attacher->channel, attacher->programs[--attacher->count].object);
	free(attacher->programs);
}
