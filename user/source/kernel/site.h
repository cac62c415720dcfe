/* SPDX-License-Identifier: MIT */
/* A place in the kernel where a probe fires: a function's entry or return, or a tracepoint. */
#ifndef SOURCE_KERNEL_SITE_H
#define SOURCE_KERNEL_SITE_H

#include <linux/perf_event.h>

#include "source/kernel/kprobes.h"
#include "source/kernel/tracefs.h"
#include "uapi/user_probes.h"

/* Where a value is in the event's record. A field's size is zero if the record lacks it. */
struct site_value {
	struct trace_field field;
	struct trace_field check; /* see kprobes_define() */
};

struct site {
	const struct probe_point *point;
	enum probe_role role;
	int id; /* of its trace event, or -1 for a function that could not be defined */
	int number; /* among our kprobes, or -1 */
	struct site_value frame, stream;
};

/* Whether this kernel can have probes on functions at all. */
int site_check_kprobes(struct error *error);

/* If @kprobes is closed, a function gets no trace event, and only eBPF can read its arguments. */
int site_open(struct site *site, const struct probe_point *point, enum probe_role role,
	      struct kprobes *kprobes, struct error *error);

/* Gives the descriptor of a perf event, or a negative errno. It fills in the kind of event. */
int site_open_event(const struct site *site, struct perf_event_attr *attributes, int cpu);

/* Explain @err from defining or attaching its probe. */
int site_fail(const struct site *site, int err, struct error *error);

/* Fill in the values and flags of @hit from a record of the site's event. */
void site_read(const struct site *site, const uint8_t *record, size_t size, struct probe_hit *hit);

#endif
