// SPDX-License-Identifier: MIT
/*
 * One --probe. A process gets the probes of its parent as soon as it is born, before it maps the
 * file if that can be done, and those for any other file of the right name when it maps that.
 *
 * A function that may leave by a jump is also probed where it returns to, in each of its callers.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/array.h"
#include "base/units.h"
#include "base/util.h"
#include "model/clock.h"
#include "source/bpf/family.h"
#include "source/bpf/links.h"
#include "source/bpf/locate.h"
#include "source/bpf/mapping.h"
#include "source/bpf/plan.h"
#include "source/bpf/symbols.h"
#include "source/probe/calls.h"

/* A ring holds what comes in 200 ms at the highest rate allowed. */
#define RING_BYTES_FOR_RATE 11
#define MIN_RING_SIZE (256 << 10)
#define MAX_RING_SIZE (64 << 20)
#define MAX_FILES 16
#define MAX_CALLERS 256

IMAGE_DEFINE(user);

struct process {
	pid_t pid;
	struct links links;
	struct {
		const struct plan *plan;
		int64_t since; /* zero until it is attached */
	} files[MAX_FILES];
	size_t file_count;
	int64_t attached_at; /* the latest of those */
	bool has_code; /* it has mapped one of them */
	struct table callers; /* since when each return address is probed */
};

struct program {
	struct probe_rule rule;
	int fd;
};

struct probe {
	struct family family;
	struct host *host;
	const struct probe_spec *spec;
	struct plan *plans;
	struct program *programs;
	size_t program_count, program_capacity;
	struct channel channel;
	struct calls calls;
	struct table processes;
	struct process command; /* the files that it is expected to use */
	bool complained, has_code;
};

static void probe_complain(struct probe *probe, pid_t pid, int err)
{
	if (!err || err == -ESRCH || probe->complained)
		return;
	probe->complained = true;
	host_note(probe->host, "probe '%s': cannot attach to process %d: %s", probe->spec->module,
		  pid, links_cause(err));
}

static int probe_program(struct probe *probe, const struct probe_rule *rule)
{
	struct bpf_object *object;
	int err;

	for (size_t i = 0; i < probe->program_count; i++)
		if (!memcmp(&probe->programs[i].rule, rule, sizeof(*rule)))
			return probe->programs[i].fd;
	if (array_reserve(probe->programs, probe->program_capacity, probe->program_count + 1))
		return -ENOMEM;
	err = channel_load(&probe->channel, &user_image, rule, sizeof(*rule), &object);
	if (err)
		return err;
	probe->programs[probe->program_count] =
		(struct program){ *rule, channel_program(object, "on_hit") };
	return probe->programs[probe->program_count++].fd;
}

/* Takes over @file. A file that lacks the point fails once, and then has a plan with no plants. */
static int probe_plan(struct probe *probe, unsigned int point, int file, const struct plan **found,
		      struct error *error)
{
	struct stat status = { 0 };
	struct plan *plan;
	char link[32];

	fstat(file, &status);
	for (plan = probe->plans; plan; plan = plan->next)
		if (plan->point == point && plan->device == status.st_dev &&
		    plan->inode == status.st_ino)
			break;
	*found = plan;
	if (plan || !(plan = malloc(sizeof(*plan)))) {
		close(file);
		return plan ? 0 : error_no_memory(error);
	}
	*plan = (struct plan){ .next = probe->plans,
			       .point = point,
			       .file = file,
			       .device = status.st_dev,
			       .inode = status.st_ino };
	snprintf(link, sizeof(link), "/proc/self/fd/%d", file);
	if (readlink(link, plan->path, sizeof(plan->path) - 1) < 0)
		plan->path[0] = '\0';
	*found = probe->plans = plan;
	return plan_make(plan, probe->spec, error);
}

static void process_expect(struct process *process, const struct plan *plan)
{
	for (size_t i = 0; i < process->file_count; i++)
		if (process->files[i].plan == plan)
			return;
	if (plan && plan->count && process->file_count < MAX_FILES)
		process->files[process->file_count++].plan = plan;
}

static int process_plant(struct probe *probe, struct process *process, const struct plan *plan,
			 bool ends)
{
	int err = 0;

	for (const struct plant *plant = plan->plants; !err && plant < plan->plants + plan->count;
	     plant++) {
		struct uprobes uprobes = { .file = plan->file,
					   .offsets = plant->offsets,
					   .semaphores = plant->semaphores,
					   .count = plant->count };

		if (ends != (plant->rule.role == PROBE_EXIT || plant->rule.role == PROBE_END))
			continue;
		uprobes.program = probe_program(probe, &plant->rule);
		err = uprobes.program < 0 ?
			      uprobes.program :
			      links_add_uprobes(&process->links, process->pid, &uprobes);
	}
	return err;
}

/* The ends go in first, so that no frame that begins can miss its end. */
static void process_attach(struct probe *probe, struct process *process)
{
	for (int ends = 1; ends >= 0; ends--) {
		for (size_t i = 0; i < process->file_count; i++) {
			if (process->files[i].since)
				continue;
			probe_complain(probe, process->pid,
				       process_plant(probe, process, process->files[i].plan, ends));
			if (ends && process->files[i].plan->point) {
				probe->calls.ends_process = process->pid;
				probe->calls.ends_from = clock_now();
			}
			if (!ends)
				process->attached_at = process->files[i].since = clock_now();
			probe->host->found = true;
		}
	}
}

static bool probe_wants(const struct probe *probe, unsigned int point, const char *path)
{
	for (const struct plan *plan = probe->plans; plan; plan = plan->next)
		if (plan->point == point && !strcmp(plan->path, path))
			return true;
	return locate_fits(probe->spec->points[point].file, path);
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
		int file =
			probe_wants(scan->probe, point, mapping->name) ? mapping_open(mapping) : -1;
		const struct plan *plan;

		if (file < 0)
			continue;
		err = probe_plan(scan->probe, point, file, &plan, scan->error);
		process_expect(scan->process, plan);
		scan->process->has_code = scan->probe->has_code = true;
	}
	return !!err;
}

/* Expect the files that it has mapped. True if one of them has something wrong with it. */
static bool process_scan(struct probe *probe, struct process *process, struct error *error)
{
	return mapping_walk(process->pid, mapping_take, &(struct scan){ probe, process, error }) >
	       0;
}

static void process_forget_callers(struct process *process)
{
	int64_t *since;

	table_for_each(&process->callers, since)
		free(since);
	table_release(&process->callers);
}

static void process_free(struct process *process)
{
	if (!process)
		return;
	links_release(&process->links);
	process_forget_callers(process);
	free(process);
}

static struct process *probe_process(struct probe *probe, pid_t pid, pid_t parent_pid)
{
	const struct process *parent = table_get(&probe->processes, parent_pid) ?: &probe->command;
	struct process *process = table_get(&probe->processes, pid);

	if (process)
		return process;
	process = outlet_allocate(&probe->host->outlet, &probe->processes, pid, sizeof(*process));
	if (!process)
		return NULL;
	process->pid = pid;
	process->has_code = parent->has_code;
	for (size_t i = 0; i < parent->file_count; i++)
		process_expect(process, parent->files[i].plan);
	return process;
}

static void process_hear(struct probe *probe, struct process *process, const struct news *news)
{
	int64_t attached_at = process->attached_at;
	bool had_code = process->has_code;
	struct error error;

	if (news->kind == NEWS_EXEC) {
		process->has_code = false;
		process_forget_callers(process);
	}
	if (news->kind == NEWS_MAP)
		process->has_code = probe->has_code = true;
	/* Such a child only calls exec, and its probes would count its parent's calls again. */
	if (news->kind == NEWS_FORK && tree_shares_memory(news)) {
		process->has_code = false;
		if (links_follow_memory())
			return;
	}
	process_attach(probe, process);
	if ((news->kind == NEWS_MAP || news->kind == NEWS_RUNNING) &&
	    process_scan(probe, process, &error)) {
		host_note(probe->host, "probe '%s', in process %d: %s", probe->spec->module,
			  process->pid, error.text);
		probe->complained = true;
	}
	process_attach(probe, process);

	if (!news->time || !process->has_code ||
	    (news->kind == NEWS_RUNNING && attached_at == process->attached_at))
		return;
	if (!process->file_count && !had_code)
		host_late(probe->host, news->time, clock_now());
	else if (process->attached_at > news->time)
		host_late(probe->host, news->time, process->attached_at);
}

static void probe_hear(struct family *family, const struct news *news)
{
	struct probe *probe = container_of(family, struct probe, family);
	struct process *process;

	if (news->kind == NEWS_EXIT) {
		calls_forget(&probe->calls, news->pid);
		process_free(table_remove(&probe->processes, news->pid));
		return;
	}
	if (probe->channel.cut_at ||
	    (news->kind == NEWS_MAP && !probe_wants(probe, 0, news->path) &&
	     !(probe->spec->point_count == 2 && probe_wants(probe, 1, news->path))))
		return;
	process = probe_process(probe, news->pid, news->parent);
	if (process)
		process_hear(probe, process, news);
}

static int process_probe_caller(struct probe *probe, struct process *process, uint64_t address)
{
	struct uprobes uprobes = { .offsets = &address, .count = 1 };
	struct mapping mapping;
	int err = mapping_at(process->pid, address, &mapping);

	uprobes.program = probe_program(probe, &(struct probe_rule){ .role = PROBE_RETURN_SITE });
	if (err || uprobes.program < 0)
		return err ?: uprobes.program;
	uprobes.file = mapping_open(&mapping);
	if (uprobes.file < 0)
		return uprobes.file;
	address -= mapping.bias;
	err = links_add_uprobes(&process->links, process->pid, &uprobes);
	close(uprobes.file);
	return err;
}

/* Whether the call began before there was a probe where it returns to. */
static bool probe_is_blind(struct probe *probe, const struct probe_hit *hit)
{
	struct process *process = table_get(&probe->processes, hit->process);
	int64_t *since = process ? table_get(&process->callers, hit->caller) : NULL;

	if (since)
		return hit->time < *since;
	if (!process || process->callers.count == MAX_CALLERS || probe->channel.cut_at)
		return true;
	since = outlet_allocate(&probe->host->outlet, &process->callers, hit->caller,
				sizeof(*since));
	if (since)
		*since =
			process_probe_caller(probe, process, hit->caller) ? INT64_MAX : clock_now();
	return true;
}

/* A probe cannot wait for a page, and a constant string that nobody has read yet is not in one. */
static bool text_read_late(pid_t pid, int64_t address, char text[PROBE_TEXT_SIZE])
{
	struct iovec local = { text, PROBE_TEXT_SIZE - 1 }, remote[2];
	size_t first =
		MIN(local.iov_len, (size_t)(getpagesize() - (address & (getpagesize() - 1))));

	remote[0] = (struct iovec){ (void *)(uintptr_t)address, first };
	remote[1] = (struct iovec){ (char *)remote[0].iov_base + first, local.iov_len - first };
	return address && process_vm_readv(pid, &local, 1, remote, 2, 0) > 0;
}

static void probe_take(void *context, const void *record, size_t size)
{
	struct probe *probe = context;
	struct probe_hit hit = { 0 };

	memcpy(&hit, record, MIN(size, sizeof(hit)));
	if (hit.flags & PROBE_FRAME_UNREAD &&
	    text_read_late(hit.process, hit.frame, hit.frame_text))
		hit.flags &= ~PROBE_FRAME_UNREAD;
	if (hit.flags & PROBE_STREAM_UNREAD &&
	    text_read_late(hit.process, hit.stream, hit.stream_text))
		hit.flags &= ~PROBE_STREAM_UNREAD;
	calls_take(&probe->calls, &hit, hit.flags & PROBE_ESCAPES && probe_is_blind(probe, &hit));
}

static void probe_conclude(const struct probe *probe)
{
	const struct probe_spec *spec = probe->spec;

	if (probe->calls.unread)
		host_note(
			probe->host,
			"probe '%s': the frame or stream could not be read %s times; check the argument and the offsets",
			spec->module, units_count(probe->calls.unread).text);
	else if (!probe->calls.hits && !probe->has_code)
		host_note(probe->host, "probe '%s' never fired: no traced process loaded %s",
			  spec->module, spec->points[0].file);
	else if (!probe->calls.hits && !probe->complained)
		host_note(
			probe->host,
			"probe '%s' never fired: '%s' was not reached, or the compiler inlined it",
			spec->module, spec->points[0].name);
}

static void probe_read(struct family *family, bool last)
{
	struct probe *probe = container_of(family, struct probe, family);
	struct process *process;

	if (channel_read(&probe->channel, last)) {
		table_for_each(&probe->processes, process)
			links_release(&process->links);
		host_note(probe->host, "the probes of '%s' " CHANNEL_HOT_ADVICE,
			  probe->spec->module, units_count(probe->channel.settings.rate).text);
	}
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
	channel_close(&probe->channel);
	calls_release(&probe->calls);
	while (probe->plans) {
		struct plan *plan = probe->plans;

		probe->plans = plan->next;
		plan_release(plan);
		close(plan->file);
		free(plan);
	}
	free(probe->programs);
	free(probe);
}

/* A running process's own file comes first: it may be in another mount namespace. */
static int file_open_for(const char *name, pid_t pid, const char *command)
{
	char path[PATH_MAX + 32];
	int fd = -ENOENT;

	if (pid && strchr(name, '/')) {
		snprintf(path, sizeof(path), "/proc/%d/%s/%s", pid, *name == '/' ? "root" : "cwd",
			 name);
		fd = *name == '/' || access(name, F_OK) ? symbols_open_file(path) : -ENOENT;
	}
	return fd == -ENOENT || fd == -EACCES ? locate_file(name, command) : fd;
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
	file = file_open_for(name, process->pid, probe->host->settings.command);
	if (file == -ENOENT && !strchr(name, '/') &&
	    (strstr(name, ".so") || !strncmp(name, "lib", 3))) {
		if (!point || strcmp(name, probe->spec->points[0].file) != 0)
			host_note(
				probe->host,
				"probe '%s': %s is not on the library path; waiting for it to be loaded",
				probe->spec->module, name);
		return 0;
	}
	if (file < 0)
		return error_set(error, file, "%s: %s", name, symbols_cause(file));
	err = probe_plan(probe, point, file, &plan, error);
	process_expect(process, plan);
	return err;
}

static int probe_resolve_all(struct probe *probe, struct error *error)
{
	const struct bpf_settings *settings = &probe->host->settings;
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

/* All that is known to be needed, so that a new process waits for nothing but the attaching. */
static int probe_load(struct probe *probe)
{
	int64_t rate = probe->host->settings.options->rate;
	int64_t size = rate ? MIN(rate, MAX_RING_SIZE) * RING_BYTES_FOR_RATE : MAX_RING_SIZE;
	struct channel_settings settings =
		host_channel(probe->host, MIN(MAX(size, MIN_RING_SIZE), MAX_RING_SIZE));
	int result;

	settings.take = probe_take;
	settings.context = probe;
	result = channel_open(&probe->channel, &settings) ?: links_check_uprobes();
	for (const struct plan *plan = probe->plans; plan; plan = plan->next) {
		for (size_t i = 0; result >= 0 && i < plan->count; i++) {
			result = probe_program(probe, &plan->plants[i].rule);
			if (result >= 0 && plan->plants[i].rule.flags & PROBE_ESCAPES)
				result = probe_program(
					probe, &(struct probe_rule){ .role = PROBE_RETURN_SITE });
		}
	}
	return MIN(result, 0);
}

static int probe_start(struct family *family, struct error *error)
{
	channel_enable(&container_of(family, struct probe, family)->channel);
	return 0;
}

int user_probes_open(struct family **family, struct host *host, const struct probe_spec *spec,
		     struct error *error)
{
	struct probe *probe = malloc(sizeof(*probe));
	struct error cause;
	int err;

	if (!probe)
		return error_no_memory(error);
	*probe = (struct probe){ .family = { probe_start, probe_hear, probe_read, probe_close },
				 .host = host,
				 .spec = spec };
	*family = &probe->family;
	err = probe_resolve_all(probe, &cause);
	if (err)
		return error_set(error, err, "probe '%s': %s", spec->module, cause.text);
	err = probe_load(probe);
	if (err)
		return error_set(error, err == -ENOSYS ? -EOPNOTSUPP : err, "probe '%s': %s",
				 spec->module, links_cause(err));
	calls_init(&probe->calls, spec, &host->outlet);
	return 0;
}
