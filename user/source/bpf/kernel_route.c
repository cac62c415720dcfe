// SPDX-License-Identifier: MIT
/* The route of kernel probes through eBPF: one ring, whichever CPUs come and go. */
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/util.h"
#include "source/bpf/channel.h"
#include "source/bpf/fetch.h"
#include "source/bpf/refusal.h"
#include "source/kernel/route.h"
#include "uapi/kernel_probes.h"

#define RING_SIZE (2 << 20)

IMAGE_DEFINE(kernel);

struct bpf_route {
	struct route base;
	struct route_settings settings;
	struct channel channel;
	/* The channel's gaps are discarded, as only its loss count is used. */
	struct event_queue gaps;
	/*
	 * These are not in a struct links, which closes them in the background: a kprobe can only
	 * be removed once its descriptors are closed.
	 */
	int fds[4];
	size_t fd_count;
};

static struct bpf_route *route_of(struct route *route)
{
	return container_of(route, struct bpf_route, base);
}

static void route_enable(struct route *base, bool on)
{
	__atomic_store_n(&route_of(base)->channel.state->enabled, on, __ATOMIC_RELAXED);
}

static void route_take(void *context, const void *record, size_t size)
{
	const struct bpf_route *route = context;
	struct probe_hit hit = { 0 };

	memcpy(&hit, record, MIN(size, sizeof(hit)));
	route->settings.take(route->settings.context, &hit);
}

static void route_read(struct route *base)
{
	struct bpf_route *route = route_of(base);

	channel_read(&route->channel, false);
	base->lost = route->channel.lost;
	route->gaps.count = 0;
}

static void route_close(struct route *base)
{
	struct bpf_route *route = route_of(base);

	while (route->fd_count)
		close(route->fds[--route->fd_count]);
	channel_close(&route->channel);
	event_queue_release(&route->gaps);
	free(route);
}

static struct kernel_field field_compile(const struct trace_field *field)
{
	return (struct kernel_field){
		.offset = field->offset,
		.size = field->size,
		.is_signed = field->is_signed,
		.is_text = field->form != FIELD_NUMBER,
		.is_placed = field->form == FIELD_STRING || field->form == FIELD_RELATIVE_STRING,
		.is_relative = field->form == FIELD_RELATIVE_STRING,
	};
}

static struct kernel_rule rule_compile(const struct site *site)
{
	struct kernel_rule rule = { .role = site->role };

	if (site->point->provider) {
		rule.frame_field = field_compile(&site->frame.field);
		rule.stream_field = field_compile(&site->stream.field);
	} else if (site->role != PROBE_EXIT) {
		fetch_compile(&rule.frame, &site->point->frame, NULL);
		fetch_compile(&rule.stream, &site->point->stream, NULL);
	}
	return rule;
}

static int route_attach(struct bpf_route *route, const struct site *site)
{
	struct kernel_rule rule = rule_compile(site);
	bool is_tracepoint = site->point->provider;
	struct bpf_object *object;
	int fd = channel_load(&route->channel, &kernel_image, &rule, sizeof(rule), &object);

	/* The program runs on every CPU, whichever one its event names. */
	fd = fd ?: site_open_event(site, &(struct perf_event_attr){ 0 }, MAX(sched_getcpu(), 0));
	if (fd < 0)
		return fd;
	route->fds[route->fd_count++] = fd;
	if (ioctl(fd, PERF_EVENT_IOC_SET_BPF,
		  channel_program(object, is_tracepoint ? "on_tracepoint" : "on_function")))
		return -errno;
	if (!is_tracepoint)
		return 0;
	fd = bpf_raw_tracepoint_open(site->point->name, channel_program(object, "on_every_hit"));
	if (fd >= 0)
		route->fds[route->fd_count++] = fd;
	/*
	 * The tracepoints of system calls have no raw form. They need none, since they never
	 * interrupt another program.
	 */
	return fd == -ENOENT ? 0 : MIN(fd, 0);
}

int bpf_route_open(struct route **result, const struct route_settings *settings,
		   struct error *error)
{
	struct bpf_route *route = calloc(1, sizeof(*route));
	int err;

	if (!route)
		return error_no_memory(error);
	route->base =
		(struct route){ .enable = route_enable, .read = route_read, .close = route_close };
	route->settings = *settings;
	*result = &route->base;
	err = channel_open(&route->channel,
			   &(struct channel_settings){ .event_queue = &route->gaps,
						       .take = route_take,
						       .context = route,
						       .size = MIN(RING_SIZE, settings->size),
						       .budget = settings->budget,
						       .most = settings->most,
						       .poll_fd = settings->poll_fd });
	if (err)
		return error_set(error, err, "%s", refusal_cause(err) ?: strerror(-err));
	for (int i = 0; i < 2; i++) {
		err = route_attach(route, &settings->sites[i]);
		if (err)
			return site_fail(&settings->sites[i], err, error);
	}
	return 0;
}
