// SPDX-License-Identifier: MIT
#include "source/kernel/kernel_source.h"

#include <inttypes.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/array.h"
#include "base/units.h"
#include "base/util.h"
#include "interpret/probe/jobs.h"
#include "model/clock.h"
#include "source/rate_limiter.h"
#include "source/kernel/route.h"

#define MAX_HELD 65536

struct held_hit {
	struct probe_hit hit;
	uint64_t order; /* the order of arrival, which is exact among the hits of one CPU */
};

struct probe {
	struct probe_spec spec; /* with the forms of its fields */
	struct site sites[2];
	struct route *route; /* NULL while it is out for firing too often */
	struct jobs jobs;

	struct held_hit *held;
	size_t held_count, held_capacity;
	int64_t passed_until; /* every hit before this has gone to the jobs */

	uint64_t hits, kprobe_hits; /* arrived in all, and from kprobes since it was attached */
	uint64_t fired_before; /* the kernel's count when it was attached */
	uint64_t overflows, suspected, reported;

	struct rate_limiter limiter;
	int64_t cut_at; /* when its latest pause began, or zero */
};

struct kernel_source {
	struct source base;
	struct kernel_settings settings;
	struct event_queue event_queue;
	struct kprobes kprobes;
	struct error kprobes_error; /* why @kprobes could not be opened */
	size_t count;
	struct probe probes[];
};

static struct kernel_source *source_of(struct source *source)
{
	return container_of(source, struct kernel_source, base);
}

static void probe_take(void *context, const struct probe_hit *hit)
{
	struct probe *probe = context;

	probe->hits++;
	rate_limiter_count(&probe->limiter, 0, 1);
	probe->kprobe_hits += probe->sites[hit->role != probe->sites[0].role].number >= 0;
	if (probe->held_count == MAX_HELD ||
	    array_reserve(probe->held, probe->held_capacity, probe->held_count + 1))
		probe->overflows++;
	else
		probe->held[probe->held_count++] = (struct held_hit){ *hit, probe->hits };
}

/* How often the kernel says that its kprobes fired, or should have. */
static uint64_t probe_fired(const struct probe *probe, const struct kprobes *kprobes)
{
	uint64_t fired = 0;

	for (const struct site *site = probe->sites; site < probe->sites + 2; site++)
		if (site->number >= 0)
			fired += kprobes->counts[site->number].hits +
				 kprobes->counts[site->number].misses;
	return fired - probe->fired_before;
}

static int hit_compare(const void *left, const void *right)
{
	const struct held_hit *a = left, *b = right;

	if (a->hit.time != b->hit.time)
		return a->hit.time < b->hit.time ? -1 : 1;
	return a->order < b->order ? -1 : a->order > b->order;
}

/*
 * Pass on the hits before @limit, the time at which this read began, in time order. A begin is
 * written to its ring before its end happens, so the begin of every such end has been read.
 */
static void probe_pass(struct probe *probe, int64_t limit)
{
	size_t count = 0;

	if (!probe->held_count)
		return;
	qsort(probe->held, probe->held_count, sizeof(*probe->held), hit_compare);
	for (; count < probe->held_count && probe->held[count].hit.time < limit; count++)
		jobs_take(&probe->jobs, probe->held[count].hit);
	probe->held_count -= count;
	memmove(probe->held, probe->held + count, probe->held_count * sizeof(*probe->held));
}

/*
 * A kprobe is skipped when it interrupts another probe or program, or has too many returns to wait
 * for. Only the kernel's counts show that, and a hit that is still on its way looks the same. So if
 * the counts show a missing hit, the others are held until the next read, and it counts as lost
 * only if it is still missing then.
 *
 * We cannot tell where among the held hits a loss fell, so those are discarded and counted as lost
 * too.
 */
static void probe_settle(struct kernel_source *kernel, struct probe *probe, int64_t now, bool last)
{
	struct route *route = probe->route;
	uint64_t fired = probe_fired(probe, &kernel->kprobes),
		 known = probe->kprobe_hits + route->lost;
	uint64_t missing = fired - MIN(fired, known);
	uint64_t counted = route->lost + probe->overflows;
	uint64_t lost = counted + (last ? missing : MIN(missing, probe->suspected));

	probe->suspected = missing;
	if (lost > probe->reported || route->blind_since) {
		event_queue_gap(&kernel->event_queue, DOMAIN_BPF,
				MIN(probe->passed_until, route->blind_since ?: now), clock_now(),
				lost - MIN(lost, probe->reported) + probe->held_count);
		rate_limiter_count(&probe->limiter, 0, lost - MIN(lost, probe->reported));
		probe->reported = MAX(probe->reported, lost);
		probe->held_count = 0;
		route->blind_since = 0;
		jobs_forget(&probe->jobs, clock_now());
	} else if (counted + missing > probe->reported) {
		return;
	}
	probe_pass(probe, last ? INT64_MAX : now);
	if (last)
		jobs_finish(&probe->jobs, now);
	else
		jobs_advance(&probe->jobs, now);
	probe->passed_until = now;
}

static void probe_detach(struct probe *probe)
{
	if (probe->route)
		probe->route->close(probe->route);
	probe->route = NULL;
}

static void probe_note(const struct kernel_source *kernel, const struct probe *probe,
		       const struct error *text)
{
	struct error line;

	error_set(&line, 0, "--probe %s: %s", probe->spec.module, text->text);
	kernel->settings.note(line.text);
}

/*
 * Try eBPF first. If that fails for any reason, perf events may still work, and otherwise their
 * error is the one reported.
 */
static int probe_attach(struct kernel_source *kernel, struct probe *probe, struct error *error)
{
	const struct route_settings settings = { .sites = probe->sites,
						 .take = probe_take,
						 .context = probe,
						 .size = kernel->settings.buffer,
						 .budget = kernel->settings.budget,
						 .most = 1.0 / (double)(kernel->settings.count + 1),
						 .poll_fd = kernel->base.fd };
	bool defined = probe->sites[0].id >= 0 && probe->sites[1].id >= 0;
	int err = bpf_route_open(&probe->route, &settings, error);
	struct error cause = *error;

	if (!err && !defined && !probe->jobs.most_returns) {
		/* Every kernel keeps room for at least one return for each CPU. */
		probe->jobs.most_returns = sysconf(_SC_NPROCESSORS_ONLN);
		error_set(
			&cause, 0,
			"tracefs cannot be written, so calls that the kernel skips are not counted as lost");
		probe_note(kernel, probe, &cause);
	}
	if (!err)
		return 0;
	probe_detach(probe);
	if (defined)
		return perf_route_open(&probe->route, &settings, error);
	if (err == -EINVAL || err == -EPERM || err == -EACCES)
		return err;
	return error_set(error, err, "%s, and without eBPF it needs tracefs's kprobe_events: %s",
			 cause.text, kernel->kprobes_error.text);
}

/* Enable a probe that has just been attached, and count its hits and losses from here. */
static void probe_start(struct kernel_source *kernel, struct probe *probe)
{
	probe->kprobe_hits = probe->fired_before = 0;
	probe->overflows = probe->suspected = probe->reported = 0;
	probe->passed_until = clock_now();
	probe->limiter.limit = kernel->settings.rate;
	rate_limiter_start(&probe->limiter, probe->passed_until);
	probe->route->enable(probe->route, true);
	jobs_forget(&probe->jobs, clock_now());
	kprobes_count(&kernel->kprobes);
	probe->fired_before = probe_fired(probe, &kernel->kprobes);
}

/* The hits that are still held fall into the gap. */
static void probe_pause(struct probe *probe, int64_t now)
{
	probe_detach(probe);
	jobs_forget(&probe->jobs, now);
	probe->held_count = 0;
	probe->cut_at = probe->passed_until;
}

/* If the probe cannot be attached, it stays out for another pause. */
static void probe_resume(struct kernel_source *kernel, struct probe *probe, int64_t now)
{
	if (!probe_attach(kernel, probe, &(struct error){ "" })) {
		probe_start(kernel, probe);
		return;
	}
	probe_detach(probe);
	probe->limiter.resume_at = now + probe->limiter.pause;
}

/*
 * Report the gap at each read and not only at the end, so that triggers know of it, and so that the
 * dump has it even if the recorder is killed.
 */
static void probe_read_paused(struct kernel_source *kernel, struct probe *probe, int64_t now,
			      bool last)
{
	int64_t from = probe->passed_until;

	probe->passed_until = now;
	if (!last && now >= probe->limiter.resume_at)
		probe_resume(kernel, probe, now);
	event_queue_lose(&kernel->event_queue, DOMAIN_BPF, GAP_BLIND, from, probe->passed_until, 0);
	if (last || probe->route)
		event_queue_lose(&kernel->event_queue, DOMAIN_BPF, GAP_WAS_BLIND, probe->cut_at,
				 probe->passed_until, 0);
}

static void probe_read(struct kernel_source *kernel, struct probe *probe, int64_t now, bool last)
{
	bool was_paused = probe->cut_at;
	struct error text;

	if (probe->route) {
		probe->route->read(probe->route);
		probe_settle(kernel, probe, now, last);
	}
	if (probe->route && !last && rate_limiter_stops(&probe->limiter, now))
		probe_pause(probe, now);
	if (!probe->route && !was_paused) {
		error_set(&text, 0, "its probes " RATE_LIMITER_ADVICE,
			  units_count(kernel->settings.rate).text);
		probe_note(kernel, probe, &text);
	}
	if (!probe->route)
		probe_read_paused(kernel, probe, now, last);
	if (last && probe->jobs.calls.order.doubtful) {
		error_set(&text, 0, ORDER_ADVICE,
			  units_count(probe->jobs.calls.order.doubtful).text);
		probe_note(kernel, probe, &text);
	}
	if (!last || (probe->hits && !probe->jobs.calls.unread))
		return;
	if (probe->hits)
		error_set(&text, 0,
			  "a value could not be read %" PRIu64 " times; check its offsets",
			  probe->jobs.calls.unread);
	else
		error_set(&text, 0, "it never fired; the compiler may have inlined the calls");
	probe_note(kernel, probe, &text);
}

static int kernel_read(struct source *source, const struct event_sink *sink, bool last,
		       struct error *error)
{
	struct kernel_source *kernel = source_of(source);
	struct epoll_event ready[64];
	int64_t now = clock_now();
	int err;

	while (epoll_wait(source->fd, ready, ARRAY_SIZE(ready), 0) == ARRAY_SIZE(ready))
		;
	/*
	 * Read the kernel's counts before the rings, so that every counted hit has had time to
	 * reach a ring.
	 */
	kprobes_count(&kernel->kprobes);
	for (struct probe *probe = kernel->probes; probe < kernel->probes + kernel->count; probe++)
		if (last && probe->route)
			probe->route->enable(probe->route, false);
	for (struct probe *probe = kernel->probes; probe < kernel->probes + kernel->count; probe++)
		probe_read(kernel, probe, now, last);
	err = event_queue_flush(&kernel->event_queue, sink);
	return err ? error_set(error, err, "cannot read the kernel's probes: %s", strerror(-err)) :
		     0;
}

static void kernel_close(struct source *source)
{
	struct kernel_source *kernel = source_of(source);

	for (struct probe *probe = kernel->probes; probe < kernel->probes + kernel->count;
	     probe++) {
		probe_detach(probe);
		jobs_release(&probe->jobs);
		rate_limiter_release(&probe->limiter);
		free(probe->held);
	}
	kprobes_close(&kernel->kprobes);
	event_queue_release(&kernel->event_queue);
	close(source->fd);
	free(kernel);
}

void kernel_source_start(struct source *source)
{
	struct kernel_source *kernel = source_of(source);

	for (struct probe *probe = kernel->probes; probe < kernel->probes + kernel->count; probe++)
		probe_start(kernel, probe);
}

/* Only the kernel knows whether a tracepoint's field is a number or text. */
static void value_take_form(struct probe_value *value, const struct site_value *found)
{
	if (value->source == VALUE_FIELD && found->field.form != FIELD_NUMBER)
		value->form = VALUE_STRING;
}

static int probe_open_sites(struct kernel_source *kernel, struct probe *probe, struct error *error)
{
	struct probe_point *points = probe->spec.points;
	bool pair = probe->spec.point_count == 2;

	for (int i = 0; i < 2; i++) {
		struct probe_point *point = &points[pair ? i : 0];
		enum probe_role roles[2][2] = { { PROBE_ENTRY, PROBE_EXIT },
						{ PROBE_BEGIN, PROBE_END } };
		int err =
			site_open(&probe->sites[i], point, roles[pair][i], &kernel->kprobes, error);

		if (err)
			return err;
		value_take_form(&point->frame, &probe->sites[i].frame);
		value_take_form(&point->stream, &probe->sites[i].stream);
	}
	return 0;
}

static void kernel_open_kprobes(struct kernel_source *kernel)
{
	const struct kernel_settings *settings = &kernel->settings;
	bool needed = false;
	const char *root;
	int err;

	for (const struct probe_spec *spec = settings->specs;
	     spec < settings->specs + settings->count; spec++)
		needed |= !spec->points[0].provider ||
			  (spec->point_count == 2 && !spec->points[1].provider);
	if (!needed || tracefs_find(&root, &kernel->kprobes_error))
		return;
	err = kprobes_open(&kernel->kprobes, root);
	if (err)
		error_set(&kernel->kprobes_error, err, "%s", strerror(-err));
}

static int kernel_open_probes(struct kernel_source *kernel, struct error *error)
{
	struct error cause = { "" };
	uint64_t secret;

	if (getrandom(&secret, sizeof(secret), GRND_NONBLOCK) != sizeof(secret))
		secret = (uint64_t)clock_now() * 0x9e3779b97f4a7c15ULL ^ (uintptr_t)kernel;
	while (kernel->count < kernel->settings.count) {
		struct probe *probe = &kernel->probes[kernel->count];
		int err;

		probe->spec = kernel->settings.specs[kernel->count++];
		jobs_init(&probe->jobs, &probe->spec, &kernel->event_queue, secret);
		err = probe_open_sites(kernel, probe, &cause) ?:
								probe_attach(kernel, probe, &cause);
		if (err)
			return error_set(error, err, "--probe %s: %s", probe->spec.module,
					 cause.text);
	}
	return 0;
}

int kernel_source_open(struct source **source, const struct kernel_settings *settings,
		       struct error *error)
{
	struct kernel_source *kernel =
		calloc(1, sizeof(*kernel) + settings->count * sizeof(*kernel->probes));
	int err;

	if (!kernel)
		return error_no_memory(error);
	kernel->base = (struct source){ kernel_read, kernel_close, epoll_create1(EPOLL_CLOEXEC) };
	kernel->settings = *settings;
	kernel->event_queue.names = settings->names;
	if (kernel->base.fd < 0) {
		err = error_set(error, -errno, "cannot wait for probes: %s", strerror(errno));
	} else {
		kernel_open_kprobes(kernel);
		err = kernel_open_probes(kernel, error);
		kprobes_unlock(&kernel->kprobes);
	}
	if (err)
		kernel_close(&kernel->base);
	else
		*source = &kernel->base;
	return err;
}

/* Either route needs an event that sees the kernel on a whole CPU. */
static int check_perf(struct error *error)
{
	struct perf_event_attr attributes = { .type = PERF_TYPE_SOFTWARE,
					      .size = sizeof(attributes),
					      .config = PERF_COUNT_SW_DUMMY,
					      .disabled = 1 };
	const struct site site = { .point = &(struct probe_point){ .provider = "",
								   .name = "a CPU" } };
	int fd = syscall(SYS_perf_event_open, &attributes, -1, MAX(sched_getcpu(), 0), -1,
			 PERF_FLAG_FD_CLOEXEC);

	if (fd < 0)
		return site_fail(&site, -errno, error);
	close(fd);
	return 0;
}

int kernel_source_check_functions(struct error *error)
{
	const char *root;

	return site_check_kprobes(error) ?: check_perf(error) ?: tracefs_find(&root, error);
}

int kernel_source_check_tracepoints(struct error *error)
{
	const char *root;

	return check_perf(error) ?: tracefs_find(&root, error);
}
