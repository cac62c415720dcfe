// SPDX-License-Identifier: MIT
/*
 * The uprobes of one --probe. A new process gets its parent's probes as soon as it is forked, if
 * possible before it maps the file. It gets probes for any other file of the right name when it
 * maps that.
 *
 * A function that may leave by a jump is also probed where it returns to, in each of its callers.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/units.h"
#include "base/util.h"
#include "model/clock.h"
#include "source/bpf/family.h"
#include "source/bpf/locate.h"
#include "source/elf/mapping.h"
#include "source/bpf/uprobe_attach.h"
#include "source/elf/symbols.h"
#include "source/process/threads.h"
#include "interpret/probe/calls.h"
#include "source/bpf/refusal.h"

/* A ring holds what comes in 200 ms at the highest rate allowed. */
#define RING_BYTES_FOR_RATE 11
#define MIN_RING_SIZE (256 << 10)
#define MAX_RING_SIZE (64 << 20)
/*
 * Tells whether a process was still starting up while it had no probes. If it ran unprobed for
 * 20 ms and then hits no probe for 200 ms, we take it that no frame began unseen.
 */
#define START_UP_FACTOR 10
#define MAX_CALLERS 256

struct probed_file {
	const struct plan *plan;
	int64_t since; /* zero until it is attached */
};

struct process {
	pid_t pid;
	struct links links;
	struct uprobe_attacher attacher; /* only used if the kernel cannot tell us its id */
	struct probed_file *files;
	size_t file_count, file_capacity;
	int64_t attached_at; /* the latest @since among its files */
	/* If it hits a probe before this time, it may have begun frames unseen. Or zero. */
	int64_t silence_due;
	bool has_code; /* it has mapped one of those files */
	struct table callers; /* since when each return address is probed */
};

struct probe {
	struct family family;
	struct family_shared *shared;
	const struct probe_spec *spec;
	struct plans plans;
	struct uprobe_attacher attacher;
	struct channel channel;
	struct calls calls;
	struct table processes;
	struct process command; /* stands for the command, with the files that it should use */
	bool complained, has_code;
};

/* If @err says that a process that still runs is without its probes, mark that as a gap. */
static void probe_complain(struct probe *probe, pid_t pid, int err)
{
	if (!err || err == -ESRCH)
		return;
	event_queue_gap(&probe->shared->event_queue, DOMAIN_BPF, clock_now(), clock_now(), 0);
	if (!probe->complained)
		family_note(probe->shared, "probe '%s': cannot attach to process %d: %s",
			    probe->spec->module, pid, links_cause(err));
	probe->complained = true;
}

static void process_expect(struct probe *probe, struct process *process, const struct plan *plan)
{
	for (size_t i = 0; i < process->file_count; i++)
		if (process->files[i].plan == plan)
			return;
	if (plan && plan->count &&
	    event_queue_check(
		    &probe->shared->event_queue,
		    array_reserve(process->files, process->file_capacity, process->file_count + 1)))
		process->files[process->file_count++] = (struct probed_file){ plan, 0 };
}

static struct uprobe_attacher *process_attacher(struct probe *probe, struct process *process)
{
	return process->attacher.process ? &process->attacher : &probe->attacher;
}

/* The probes that end a frame are attached first, so that every frame that begins can also end. */
static void process_attach(struct probe *probe, struct process *process)
{
	for (int ends = 1; ends >= 0; ends--) {
		for (size_t i = 0; i < process->file_count; i++) {
			if (process->files[i].since)
				continue;
			probe_complain(probe, process->pid,
				       uprobe_attacher_attach(process_attacher(probe, process),
							      process->files[i].plan, ends,
							      process->pid, &process->links));
			if (ends && process->files[i].plan->point) {
				probe->calls.order.ends_process = process->pid;
				probe->calls.order.ends_from = clock_now();
			}
			if (!ends)
				process->attached_at = process->files[i].since = clock_now();
			probe->shared->found = true;
		}
	}
}

struct scan {
	struct probe *probe;
	struct process *process;
	struct error *error;
};

static int mapping_take(void *context, const struct mapping *mapping)
{
	struct scan *scan = context;
	int err = 0;

	for (unsigned int point = 0; !err && point < scan->probe->spec->point_count; point++) {
		int file = plans_want(&scan->probe->plans, point, mapping->name) ?
				   mapping_open(mapping) :
				   -ENOENT;
		const struct plan *plan;

		if (error_is_shortage(file))
			probe_complain(scan->probe, scan->process->pid, file);
		if (file < 0)
			continue;
		err = plans_get(&scan->probe->plans, point, file, &plan, scan->error);
		process_expect(scan->probe, scan->process, plan);
		scan->process->has_code = scan->probe->has_code = true;
	}
	return !!err;
}

/* Add the plans for the files that @process has mapped. True if making one of them failed. */
static bool process_scan(struct probe *probe, struct process *process, struct error *error)
{
	return mapping_walk(process->pid, mapping_take, &(struct scan){ probe, process, error }) >
	       0;
}

static void process_forget_callers(struct process *process)
{
	table_free_all(&process->callers);
}

static void process_free(struct process *process)
{
	if (!process)
		return;
	links_release(&process->links);
	uprobe_attacher_release(&process->attacher);
	process_forget_callers(process);
	free(process->files);
	free(process);
}

static struct process *probe_process(struct probe *probe, pid_t pid, pid_t parent_pid)
{
	const struct process *parent = table_get(&probe->processes, parent_pid) ?: &probe->command;
	struct process *process = table_get(&probe->processes, pid);

	if (process)
		return process;
	process = event_queue_allocate(&probe->shared->event_queue, &probe->processes, pid,
				       sizeof(*process));
	if (!process)
		return NULL;
	process->pid = pid;
	process->links.group = &probe->channel.links;
	uprobe_attacher_init(&process->attacher, &probe->channel, pid);
	process->has_code = parent->has_code;
	for (size_t i = 0; i < parent->file_count; i++)
		process_expect(probe, process, parent->files[i].plan);
	return process;
}

static void process_on_change(struct probe *probe, struct process *process,
			      const struct process_change *change)
{
	int64_t attached_at = process->attached_at;
	bool had_code = process->has_code;
	struct error error;

	if (change->kind == CHANGE_EXEC) {
		process->has_code = false;
		process_forget_callers(process);
	}
	if (change->kind == CHANGE_MAP)
		process->has_code = probe->has_code = true;
	/*
	 * A vfork child only goes on to call exec, and probes on it could count its parent's calls
	 * again.
	 */
	if (change->kind == CHANGE_FORK && tree_shares_memory(change)) {
		process->has_code = false;
		if (links_follow_memory())
			return;
	}
	process_attach(probe, process);
	if ((change->kind == CHANGE_MAP || change->kind == CHANGE_RUNNING) &&
	    process_scan(probe, process, &error)) {
		family_note(probe->shared, "probe '%s', in process %d: %s", probe->spec->module,
			    process->pid, error.text);
		probe->complained = true;
	}
	process_attach(probe, process);

	if (!process->has_code ||
	    (change->kind == CHANGE_RUNNING && attached_at == process->attached_at))
		return;
	if (process->attached_at > change->time)
		process->silence_due =
			process->attached_at + MIN((process->attached_at - change->time),
						   ORDER_SILENCE / START_UP_FACTOR) *
						       START_UP_FACTOR;
	if (!change->time)
		return;
	if (!process->file_count && !had_code)
		family_mark_late(probe->shared, change->time, clock_now());
	else if (process->attached_at > change->time)
		family_mark_late(probe->shared, change->time, process->attached_at);
}

static void probe_on_change(struct family *family, const struct process_change *change)
{
	struct probe *probe = container_of(family, struct probe, family);
	struct process *process;

	if (change->kind == CHANGE_EXIT) {
		calls_forget(&probe->calls, change->pid);
		process_free(table_remove(&probe->processes, change->pid));
		return;
	}
	if (change->kind == CHANGE_MAP && !plans_want(&probe->plans, 0, change->path) &&
	    !(probe->spec->point_count == 2 && plans_want(&probe->plans, 1, change->path)))
		return;
	process = probe_process(probe, change->pid, change->parent);
	if (process)
		process_on_change(probe, process, change);
}

/* Whether the call began before there was a probe where it returns to. */
static bool probe_misses_return(struct probe *probe, const struct probe_hit *hit)
{
	struct process *process = table_get(&probe->processes, hit->process);
	int64_t *since = process ? table_get(&process->callers, hit->caller) : NULL;
	int err;

	if (since)
		return hit->time < *since;
	if (!process || process->callers.count == MAX_CALLERS)
		return true;
	since = event_queue_allocate(&probe->shared->event_queue, &process->callers, hit->caller,
				     sizeof(*since));
	if (!since)
		return true;
	err = uprobe_attacher_attach_return(process_attacher(probe, process), hit->caller,
					    process->pid, &process->links);
	*since = err ? INT64_MAX : clock_now();
	return true;
}

static void probe_check_silence(struct probe *probe, const struct probe_hit *hit)
{
	struct process *process = table_get(&probe->processes, hit->process);

	if (!process || !process->silence_due)
		return;
	if (hit->time < process->silence_due)
		order_note_unseen(&probe->calls.order, process->attached_at);
	process->silence_due = 0;
}

static void probe_take(void *context, const void *record, size_t size)
{
	struct probe *probe = context;
	struct probe_hit hit = { 0 };

	memcpy(&hit, record, MIN(size, sizeof(hit)));
	/*
	 * A probe cannot take a page fault, and a constant string's page may not be loaded yet. So
	 * try to read the string from here.
	 */
	if (hit.flags & PROBE_FRAME_UNREAD &&
	    mapping_read_text(thread_find_alive(hit.process), hit.frame, hit.frame_text,
			      PROBE_TEXT_SIZE))
		hit.flags &= ~PROBE_FRAME_UNREAD;
	if (hit.flags & PROBE_STREAM_UNREAD &&
	    mapping_read_text(thread_find_alive(hit.process), hit.stream, hit.stream_text,
			      PROBE_TEXT_SIZE))
		hit.flags &= ~PROBE_STREAM_UNREAD;
	if (hit.role == PROBE_BEGIN || hit.role == PROBE_END)
		probe_check_silence(probe, &hit);
	calls_take(&probe->calls, &hit,
		   hit.flags & PROBE_ESCAPES && probe_misses_return(probe, &hit));
}

static void probe_conclude(const struct probe *probe)
{
	const struct probe_spec *spec = probe->spec;

	if (probe->calls.order.doubtful)
		family_note(probe->shared, "probe '%s': " ORDER_ADVICE, spec->module,
			    units_count(probe->calls.order.doubtful).text);
	if (probe->calls.unread)
		family_note(
			probe->shared,
			"probe '%s': the frame or stream could not be read %s times; check the argument and the offsets",
			spec->module, units_count(probe->calls.unread).text);
	else if (!probe->calls.hits && !probe->has_code)
		family_note(probe->shared, "probe '%s' never fired: no traced process loaded %s",
			    spec->module, spec->points[0].file);
	else if (!probe->calls.hits && !probe->complained)
		family_note(
			probe->shared,
			"probe '%s' never fired: '%s' was not reached, or the compiler inlined it",
			spec->module, spec->points[0].name);
}

static void probe_read(struct family *family, bool last)
{
	struct probe *probe = container_of(family, struct probe, family);

	if (channel_read(&probe->channel, last))
		family_note(probe->shared, "the probes of '%s' " RATE_LIMITER_ADVICE,
			    probe->spec->module, units_count(probe->channel.settings.rate).text);
	order_advance(&probe->calls.order, last ? INT64_MAX : probe->channel.read_at);
	if (last)
		probe_conclude(probe);
}

static void probe_close(struct family *family)
{
	struct probe *probe = container_of(family, struct probe, family);
	struct process *process;

	table_for_each(&probe->processes, process)
		process_free(process);
	table_release(&probe->processes);
	free(probe->command.files);
	uprobe_attacher_release(&probe->attacher);
	channel_close(&probe->channel);
	calls_release(&probe->calls);
	plans_release(&probe->plans);
	free(probe);
}

/* Check the point against the file that the process has mapped, or else the one that it would. */
static int probe_resolve(struct probe *probe, struct process *process, unsigned int point,
			 struct error *error)
{
	const char *name = probe->spec->points[point].file;
	const struct plan *plan;
	int file, err;

	for (size_t i = 0; i < process->file_count; i++)
		if (process->files[i].plan->point == point)
			return 0;
	file = locate_for_process(name, process->pid, probe->shared->settings.command);
	if (file == -ENOENT && !strchr(name, '/') &&
	    (strstr(name, ".so") || !strncmp(name, "lib", 3))) {
		if (!point || strcmp(name, probe->spec->points[0].file) != 0)
			family_note(
				probe->shared,
				"probe '%s': %s is not on the library path; waiting for it to be loaded",
				probe->spec->module, name);
		return 0;
	}
	if (file < 0)
		return error_set(error, file, "%s: %s", name, symbols_cause(file));
	err = plans_get(&probe->plans, point, file, &plan, error);
	process_expect(probe, process, plan);
	return err;
}

static int probe_resolve_all(struct probe *probe, struct error *error)
{
	const struct bpf_settings *settings = &probe->shared->settings;
	int err = 0;

	for (size_t i = 0; !err && i < MAX(settings->pid_count, 1); i++) {
		struct process *process = &probe->command;

		if (settings->pid_count)
			process = probe_process(probe, settings->pids[i], 0);
		if (!process)
			return error_no_memory(error);
		if (process->pid && process_scan(probe, process, error))
			return -EINVAL;
		for (unsigned int point = 0; !err && point < probe->spec->point_count; point++)
			err = probe_resolve(probe, process, point, error);
	}
	return err;
}

/*
 * Load every program that is known to be needed, so that a new process only has to wait for the
 * attaching.
 */
static int probe_load(struct probe *probe)
{
	int64_t rate = probe->shared->settings.options->rate;
	int64_t size = rate ? MIN(rate, MAX_RING_SIZE) * RING_BYTES_FOR_RATE : MAX_RING_SIZE;
	struct channel_settings settings = family_channel_settings(
		probe->shared, MIN(MAX(size, MIN_RING_SIZE), MAX_RING_SIZE));

	settings.most = 1.0 / (probe->shared->settings.options->probes.count + 1);
	settings.take = probe_take;
	settings.context = probe;
	return channel_open(&probe->channel, &settings) ?:
		       uprobe_attacher_prepare(&probe->attacher, &probe->plans);
}

static int probe_start(struct family *family, struct error *error)
{
	channel_enable(&container_of(family, struct probe, family)->channel);
	return 0;
}

int user_probes_open(struct family **family, struct family_shared *shared,
		     const struct probe_spec *spec, struct error *error)
{
	struct probe *probe = malloc(sizeof(*probe));
	struct error cause;
	int err;

	if (!probe)
		return error_no_memory(error);
	*probe =
		(struct probe){ .family = { probe_start, probe_on_change, probe_read, probe_close },
				.shared = shared,
				.spec = spec,
				.plans = { .spec = spec },
				.attacher = { .channel = &probe->channel } };
	*family = &probe->family;
	err = probe_resolve_all(probe, &cause);
	if (err)
		return error_set(error, err, "probe '%s': %s", spec->module, cause.text);
	err = probe_load(probe);
	if (err)
		return error_set(error, refusal_blame(err), "probe '%s': %s", spec->module,
				 links_cause(err));
	calls_init(&probe->calls, spec, &shared->event_queue);
	return 0;
}
