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
	int64_t size; /* the most bytes for its rings */
	struct memory_budget *budget;
	double most; /* the largest fraction of the remaining budget that they may take */
	int poll_fd; /* an epoll set that is to hold them */
};

struct route {
	void (*enable)(struct route *route, bool on);
	void (*read)(struct route *route);
	void (*close)(struct route *route);
	/* The hits lost so far. Each read adds to it. */
	uint64_t lost;
	/* A read sets this if an unknown number of hits since that time may be missing. */
	int64_t blind_since;
};

/*
 * These attach the probe, which reports nothing until it is enabled. They set *@route, which must
 * be closed even after a failure.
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
