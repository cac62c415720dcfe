/* SPDX-License-Identifier: MIT */
/* A way for the hits of one probe's two sites to leave the kernel: eBPF, or perf events. */
#ifndef SOURCE_KERNEL_ROUTE_H
#define SOURCE_KERNEL_ROUTE_H

#include <errno.h>

#include "base/memory_budget.h"
#include "source/kernel/site.h"

/*
 * A hit's @stack stands for the task that it ran on. Its @thread and @process are zero in an
 * interrupt, and for a task outside our pid namespace. Hits come in any order.
 */
typedef void hit_handler(void *context, const struct probe_hit *hit);

struct route_settings {
	const struct site *sites;
	hit_handler *take;
	void *context;
	int64_t size; /* the most for its rings */
	struct memory_budget *budget;
	double most; /* the fraction that it may take of what is left there */
	int poll_fd; /* an epoll set that is to hold them */
};

struct route {
	void (*enable)(struct route *route, bool on);
	void (*read)(struct route *route);
	void (*close)(struct route *route);
	/* A read adds to this. */
	uint64_t lost;
	/* It sets this if hits since then may be missing that it cannot count. */
	int64_t blind_since;
};

/*
 * Each attaches, but reports nothing yet. It sets *@route, which must be closed, even if it fails.
 */
int perf_route_open(struct route **route, const struct route_settings *settings,
		    struct error *error);

#if WITH_BPF
int bpf_route_open(struct route **route, const struct route_settings *settings,
		   struct error *error);
#else
static inline int bpf_route_open(struct route **route, const struct route_settings *settings,
				 struct error *error)
{
	return error_set(error, -ENOSYS, "this build has no eBPF");
}
#endif

#endif
