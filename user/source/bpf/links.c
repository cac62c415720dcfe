// SPDX-License-Identifier: MIT
#include "source/bpf/links.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/error.h"
#include "base/proc_memory.h"
#include "base/util.h"
#include "source/bpf/refusal.h"
#include "source/elf/mapping.h"
#include "source/process/threads.h"

#define KERNEL_ENOTSUPP 524

struct link {
	struct uprobes uprobes; /* it owns the file and the arrays */
	struct attached attached;
	bool is_out;
	bool on_main_thread;
};

static void *numbers_copy(const uint64_t *numbers, size_t count)
{
	void *copy = numbers ? calloc(count, sizeof(*numbers)) : NULL;

	return copy ? memcpy(copy, numbers, count * sizeof(*numbers)) : NULL;
}

static void link_release(struct link *link)
{
	attached_release(&link->attached);
	free((void *)link->uprobes.offsets);
	free((void *)link->uprobes.semaphores);
	if (link->uprobes.file >= 0)
		close(link->uprobes.file);
}

static int link_init(struct link *link, const struct uprobes *uprobes)
{
	*link = (struct link){ .uprobes = *uprobes, .is_out = true };
	link->uprobes.offsets = numbers_copy(uprobes->offsets, uprobes->count);
	link->uprobes.semaphores = numbers_copy(uprobes->semaphores, uprobes->count);
	link->uprobes.file = fcntl(uprobes->file, F_DUPFD_CLOEXEC, 0);
	if (link->uprobes.file < 0)
		return -errno;
	return link->uprobes.offsets && (link->uprobes.semaphores || !uprobes->semaphores) ?
		       0 :
		       -ENOMEM;
}

static void link_take_out(struct link *link)
{
	attached_release(&link->attached);
	link->is_out = true;
}

/* After a failure, none of the link's probes is attached. */
static int link_put_in(struct link *link, const struct links *links)
{
	struct uprobes uprobes = link->uprobes;
	int err;

	link->on_main_thread = links->thread == links->pid;
	if (!links->thread)
		return -ESRCH;
	if (links->group && attach_needs_plain_program(links->pid, links->thread))
		uprobes.program = links->group->plain_program(links->group, uprobes.program);
	if (uprobes.program < 0)
		return uprobes.program;
	err = attach_uprobes(&link->attached, links->pid, links->thread, &uprobes);
	if (err)
		link_take_out(link);
	else
		link->is_out = false;
	return err;
}

int links_add_uprobes(struct links *links, pid_t pid, const struct uprobes *uprobes)
{
	int err = pid > 0 ? links_check_uprobes() : -ESRCH;
	struct link link;

	if (err || !uprobes->count)
		return err;
	if (array_reserve(links->uprobes, links->capacity, links->count + 1))
		return -ENOMEM;
	if (!links->count) {
		links->pid = pid;
		links->thread = thread_find_alive(pid);
	}
	err = link_init(&link, uprobes);
	if (!err && !(links->group && links->group->paused))
		err = link_put_in(&link, links);
	/* The thread has only just ended. link_group_repair() will attach the probes to another. */
	if (err == -ESRCH && links->group && thread_find_alive(pid))
		err = 0;
	if (err) {
		link_release(&link);
		return err;
	}
	if (!links->count && links->group)
		list_append(&links->group->sets, &links->in_group);
	links->uprobes[links->count++] = link;
	return 0;
}

int links_add_at(struct links *links, pid_t pid, int program, uint64_t address)
{
	struct uprobes uprobes = { .program = program, .offsets = &address, .count = 1 };
	struct mapping mapping;
	int err = mapping_at(pid, address, &mapping);

	if (err)
		return err;
	uprobes.file = mapping_open(&mapping);
	if (uprobes.file < 0)
		return uprobes.file;
	address -= mapping.bias;
	err = links_add_uprobes(links, pid, &uprobes);
	close(uprobes.file);
	return err;
}

int links_add_tracepoint(struct links *links, int program, int id)
{
	return attach_tracepoint(&links->tracepoints, program, id);
}

int links_add_raw_tracepoint(struct links *links, int program, const char *name)
{
	return attach_raw_tracepoint(&links->tracepoints, program, name);
}

void links_release(struct links *links)
{
	if (links->count && links->group)
		list_remove(&links->group->sets, &links->in_group);
	while (links->count)
		link_release(&links->uprobes[--links->count]);
	free(links->uprobes);
	attached_release(&links->tracepoints);
	*links = (struct links){ .group = links->group };
}

void link_group_pause(struct link_group *group)
{
	struct links *links;

	group->paused = true;
	list_for_each(&group->sets, links, in_group)
		for (size_t i = 0; i < links->count; i++)
			link_take_out(&links->uprobes[i]);
}

bool link_group_resume(struct link_group *group)
{
	group->paused = attach_is_closing();
	return !group->paused;
}

/* The address of the link's first probe in the process, or zero if the file is not mapped. */
static uint64_t link_address(const struct link *link, pid_t pid)
{
	struct mapping mapping;

	return mapping_of_file(pid, link->uprobes.file, &mapping) ?
		       0 :
		       mapping.bias + *link->uprobes.offsets;
}

/*
 * Whether the probe is in the process's code: the instruction there then differs from the file's.
 */
static bool link_is_in_memory(const struct link *link, const struct links *links)
{
	uint64_t address = link_address(link, links->pid);
	uint32_t original, now;

	return address &&
	       proc_memory_read(links->thread, address, &now, sizeof(now)) == sizeof(now) &&
	       pread(link->uprobes.file, &original, sizeof(original),
		     (off_t)*link->uprobes.offsets) == sizeof(original) &&
	       now != original;
}

/* False if we lack the descriptor or the memory to look for another thread. */
static bool links_leave_thread(struct links *links)
{
	pid_t thread;

	errno = 0;
	thread = thread_find_alive(links->pid);
	if (!thread && error_is_shortage(-errno))
		return false;
	links->thread = thread;
	for (struct link *link = links->uprobes;
	     links->thread && link < links->uprobes + links->count; link++)
		if (!link->on_main_thread || !attach_outlives_main_thread() ||
		    !link_is_in_memory(link, links))
			link_take_out(link);
	return true;
}

static enum link_health links_repair(struct links *links)
{
	enum link_health health = LINKS_OK;
	bool wait;

	if (links->thread && !thread_is_alive(links->pid, links->thread) &&
	    !links_leave_thread(links))
		return LINKS_MISSING;
	/* If the old probes and the new ones were attached at once, each call would count twice. */
	wait = attach_is_closing() && !links_follow_memory();
	for (struct link *link = links->uprobes;
	     links->thread && link < links->uprobes + links->count; link++) {
		int err;

		if (!link->is_out)
			continue;
		err = wait ? 0 : link_put_in(link, links);
		if (err && err != -ESRCH)
			health = LINKS_MISSING;
		else if (health != LINKS_MISSING && (!health || err) &&
			 link_address(link, links->pid))
			health = link->is_out ? LINKS_MISSING : LINKS_RESTORED;
	}
	return health;
}

enum link_health link_group_repair(struct link_group *group)
{
	enum link_health worst = LINKS_OK;
	struct links *links;

	list_for_each(&group->sets, links, in_group) {
		enum link_health health = group->paused ? LINKS_OK : links_repair(links);

		if (health && worst != LINKS_MISSING)
			worst = health;
	}
	return worst;
}

const char *links_cause(int err)
{
	if (refusal_cause(err))
		return refusal_cause(err);
	/*
	 * links_check_uprobes() needs memory and a descriptor too, so it would mislead after these
	 * errors.
	 */
	if (!error_is_shortage(err) && links_check_uprobes())
		return "this kernel lacks CONFIG_UPROBE_EVENTS";
	if (err == -KERNEL_ENOTSUPP)
		return "the kernel cannot put a probe on that instruction";
	return strerror(-err);
}
