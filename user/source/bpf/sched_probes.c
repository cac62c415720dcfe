// SPDX-License-Identifier: MIT
/*
 * Records each time that a thread of a traced process was off the CPU, and which thread woke it.
 * With --sched all of that is stored. With -p alone only the waits are, if the kernel and our
 * privileges allow.
 */
#include <stdlib.h>
#include <string.h>

#include "base/proc.h"
#include "base/util.h"
#include "model/clock.h"
#include "source/bpf/family.h"
#include "source/bpf/links.h"
#include "source/bpf/tracepoint.h"
#include "uapi/tracepoints.h"

#define OPTION "--sched"
#define NEED "it needs CONFIG_EVENT_TRACING"
#define RING_SIZE (4 << 20)

IMAGE_DEFINE(sched);

/* In the order in which they are attached. */
static const char *const programs[] = {
	"on_free",	    "on_new_task",  "on_interrupt_end", "on_interrupt_end",
	"on_interrupt_end", "on_interrupt", "on_interrupt",	"on_interrupt",
	"on_waking",	    "on_wakeup",    "on_switch",
};

struct sched_probes {
	struct family family;
	struct family_shared *shared;
	bool asked; /* by --sched */
	int ids[ARRAY_SIZE(programs)];
	struct channel channel;
	struct bpf_object *object;
	struct links links;
};

static void probes_take(void *context, const void *record, size_t size)
{
	const struct sched_off_cpu *off_cpu = record;
	struct sched_probes *probes = context;
	/* A wake-up can come too early to be seen, or a moment late by another CPU's clock. */
	int64_t back = MAX(off_cpu->back, off_cpu->left);
	int64_t woken = off_cpu->woken ? MIN(MAX(off_cpu->woken, off_cpu->left), back) : back;

	if (woken > off_cpu->left)
		event_queue_add(&probes->shared->event_queue,
				(struct event){ .time = woken,
						.length = woken - off_cpu->left,
						.thread = off_cpu->thread,
						.waker = off_cpu->waker,
						.reason = WAIT_UNKNOWN,
						.kind = EVENT_WAIT });
	if (!probes->asked)
		return;
	event_queue_add(&probes->shared->event_queue,
			(struct event){ .time = back,
					.blocked = woken - off_cpu->left,
					.cpu_wait = back - woken,
					.thread = off_cpu->thread,
					.kind = EVENT_AWAY });
}

/* An EVENT_AWAY of zero length says that the thread is watched, even if it never leaves its CPU. */
static void thread_announce(void *context, pid_t thread)
{
	event_queue_add(
		context,
		(struct event){ .time = clock_now(), .thread = thread, .kind = EVENT_AWAY });
}

static void probes_on_change(struct family *family, const struct process_change *change)
{
	struct sched_probes *probes = container_of(family, struct sched_probes, family);
	int map = bpf_object__find_map_fd_by_name(probes->object, "processes");
	uint32_t id = change->pid | (probes->channel.state->namespace_inode ? SCHED_LOCAL_ID : 0);
	char threads[32];

	if (change->kind == CHANGE_EXIT && id & SCHED_LOCAL_ID)
		bpf_map_delete_elem(map, &id);
	if ((change->kind != CHANGE_HELD && change->kind != CHANGE_RUNNING) ||
	    bpf_map_update_elem(map, &id, &id, BPF_NOEXIST) || !probes->asked)
		return;
	snprintf(threads, sizeof(threads), "/proc/%d/task", change->pid);
	proc_list(threads, thread_announce, &probes->shared->event_queue);
}

static int probes_start(struct family *family, struct error *error)
{
	struct sched_probes *probes = container_of(family, struct sched_probes, family);
	int err = 0;

	for (size_t i = 0; !err && i < ARRAY_SIZE(programs); i++)
		err = links_add_tracepoint(&probes->links,
					   channel_program(probes->object, programs[i]),
					   probes->ids[i]);
	if (err)
		return probes->asked ? tracepoint_fail(OPTION, err, error) : 0;
	channel_enable(&probes->channel);
	return 0;
}

static void probes_read(struct family *family, bool last)
{
	channel_read(&container_of(family, struct sched_probes, family)->channel, last);
}

static void probes_close(struct family *family)
{
	struct sched_probes *probes = container_of(family, struct sched_probes, family);

	links_release(&probes->links);
	channel_close(&probes->channel);
	free(probes);
}

static int probes_describe(struct sched_probes *probes, struct sched_layout *layout,
			   struct error *error)
{
	const struct tracepoint tracepoints[ARRAY_SIZE(programs)] = {
		{ "sched", "sched_process_free", NEED, { { "pid", &layout->freed_thread } } },
		{ "task",
		  "task_newtask",
		  NEED,
		  { { "pid", &layout->new_thread }, { "clone_flags", &layout->clone_flags } } },
		{ "irq", "irq_handler_exit", NEED, { { 0 } } },
		{ "irq", "softirq_exit", NEED, { { 0 } } },
		{ "timer", "hrtimer_expire_exit", NEED, { { 0 } } },
		{ "irq", "irq_handler_entry", NEED, { { 0 } } },
		{ "irq", "softirq_entry", NEED, { { 0 } } },
		{ "timer", "hrtimer_expire_entry", NEED, { { 0 } } },
		{ "sched", "sched_waking", NEED, { { "pid", &layout->waking_thread } } },
		{ "sched", "sched_wakeup", NEED, { { "pid", &layout->woken_thread } } },
		{ "sched",
		  "sched_switch",
		  NEED,
		  { { "prev_state", &layout->previous_state },
		    { "next_pid", &layout->next_thread } } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(programs); i++) {
		probes->ids[i] = tracepoint_describe(&tracepoints[i], OPTION, error);
		if (probes->ids[i] < 0)
			return probes->ids[i];
	}
	return 0;
}

int sched_probes_open(struct family **family, struct family_shared *shared, struct error *error)
{
	struct channel_settings settings = family_channel_settings(shared, RING_SIZE);
	struct sched_probes *probes = malloc(sizeof(*probes));
	struct sched_layout layout;
	int err;

	if (!probes)
		return error_no_memory(error);
	*probes = (struct sched_probes){
		.family = { probes_start, probes_on_change, probes_read, probes_close },
		.shared = shared,
		.asked = shared->settings.options->sched,
	};
	*family = &probes->family;
	err = probes_describe(probes, &layout, error);
	if (err)
		return err;
	settings.take = probes_take;
	settings.context = probes;
	settings.rate = 0;
	settings.domain = probes->asked ? DOMAIN_SCHEDULER : DOMAIN_WAITS;
	err = channel_open(&probes->channel, &settings) ?:
		      channel_load(&probes->channel, &sched_image, &layout, sizeof(layout),
				   &probes->object);
	return err ? tracepoint_fail(OPTION, err, error) : 0;
}
