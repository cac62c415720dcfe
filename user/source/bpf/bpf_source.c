// SPDX-License-Identifier: MIT
#include "source/bpf/bpf_source.h"

#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/units.h"
#include "base/util.h"
#include "source/bpf/family.h"
#include "source/bpf/refusal.h"

struct bpf_source {
	struct source source;
	struct family_shared shared;
	struct tree tree;
	struct family *families[PROBE_MAX_SPECS + 4];
	size_t count;
};

static struct bpf_source *bpf_of(const struct source *source)
{
	return container_of(source, struct bpf_source, source);
}

static void bpf_pass_changes(struct bpf_source *bpf, bool exits)
{
	for (const struct process_change *change = bpf->tree.changes;
	     change < bpf->tree.changes + bpf->tree.count; change++)
		for (size_t i = 0; i < bpf->count && (change->kind == CHANGE_EXIT) == exits; i++)
			if (bpf->families[i]->on_change)
				bpf->families[i]->on_change(bpf->families[i], change);
}

static void bpf_walk_traced(struct bpf_source *bpf, void (*visit)(void *context, pid_t pid))
{
	const struct process_walker *traced = &bpf->shared.settings.traced;

	traced->walk(traced->context, visit, bpf);
}

/* The tree has lost records, so the process may have started or mapped a file unseen. */
static void bpf_examine_again(void *context, pid_t pid)
{
	struct tree *tree = &((struct bpf_source *)context)->tree;

	tree_add_change(tree, (struct process_change){ .kind = CHANGE_RUNNING,
						       .pid = pid,
						       .time = tree->lost_since });
}

static int bpf_read(struct source *source, const struct event_sink *sink, bool last,
		    struct error *error)
{
	struct bpf_source *bpf = bpf_of(source);
	struct family_shared *shared = &bpf->shared;
	struct epoll_event ready[64];
	int err;

	while (epoll_wait(source->fd, ready, ARRAY_SIZE(ready), 0) == ARRAY_SIZE(ready))
		;
	tree_read(&bpf->tree);
	if (bpf->tree.lost_since)
		bpf_walk_traced(bpf, bpf_examine_again);
	bpf_pass_changes(bpf, false);
	for (size_t i = 0; i < bpf->count; i++)
		bpf->families[i]->read(bpf->families[i], last);
	bpf_pass_changes(bpf, true);
	tree_clear(&bpf->tree);
	/*
	 * Rings and new processes wake the recorder by themselves, but probes that are attached
	 * need regular passes, as for their rate limit.
	 */
	source->patience = shared->found || shared->settings.options->probes.count ||
					   shared->settings.options->v4l2 ||
					   shared->settings.options->fences ?
				   0 :
				   SOURCE_PATIENT;
	if (last && shared->late_count)
		family_note(
			shared,
			"probes reached a new process or library up to %s after it could first run (%s); calls in that time are missing, and marked as a gap",
			units_time((double)shared->longest_late).text,
			shared->late_count == 1 ? "once" : "several times");
	err = event_queue_flush(&shared->event_queue, sink);
	return err ? error_set(error, err, "cannot read the probes: %s", strerror(-err)) : 0;
}

static void bpf_close(struct source *source)
{
	struct bpf_source *bpf = bpf_of(source);

	for (size_t i = 0; i < bpf->count; i++)
		bpf->families[i]->close(bpf->families[i]);
	tree_release(&bpf->tree);
	event_queue_release(&bpf->shared.event_queue);
	close(source->fd);
	free(bpf);
}

/*
 * Keep the family that has just been opened. If the kernel does not support it, go on without it,
 * unless that would leave nothing to record.
 */
static int bpf_admit(struct bpf_source *bpf, int err, bool others, const struct error *error)
{
	struct family *family = bpf->families[bpf->count];

	if (!err) {
		bpf->count++;
		return 0;
	}
	if (family)
		family->close(family);
	bpf->families[bpf->count] = NULL;
	if (err != -EOPNOTSUPP || (bpf->shared.settings.alone && !bpf->count && !others))
		return err;
	bpf->shared.settings.note(error->text);
	return 0;
}

/*
 * A process given with -p may not have the preloaded hooks, so try to get its waits from the
 * scheduler. The user did not ask for this, so a failure is silent.
 */
static void bpf_try_scheduler(struct bpf_source *bpf)
{
	struct family **family = &bpf->families[bpf->count];
	struct error ignored;

	if (!sched_probes_open(family, &bpf->shared, &ignored)) {
		bpf->count++;
	} else if (*family) {
		(*family)->close(*family);
		*family = NULL;
	}
}

static int bpf_open_families(struct bpf_source *bpf, struct error *error)
{
	struct family_shared *shared = &bpf->shared;
	const struct bpf_options *options = shared->settings.options;
	int err = 0;

#define OPEN(function, others, ...) \
	bpf_admit(bpf, function(&bpf->families[bpf->count], __VA_ARGS__, error), others, error)
	for (size_t i = 0; !err && i < options->probes.count; i++)
		err = OPEN(user_probes_open, false, shared, &options->probes.specs[i]);
	if (!err && options->sched)
		err = OPEN(sched_probes_open, false, shared);
	else if (!err && shared->settings.pid_count)
		bpf_try_scheduler(bpf);
	if (!err && options->v4l2)
		err = OPEN(v4l2_probes_open, options->fences, shared);
	if (!err && options->fences)
		err = OPEN(fence_probes_open, false, shared);
	return err ?: OPEN(ffmpeg_probes_open, false, shared);
#undef OPEN
}

int bpf_source_open(struct source **source, const struct bpf_settings *settings,
		    struct error *error)
{
	struct bpf_source *bpf = calloc(1, sizeof(*bpf));
	int fd, err;

	if (!bpf)
		return error_no_memory(error);
	/*
	 * Linux 5.10 counts maps against this limit. libbpf would try to raise it too late, after
	 * --user has dropped the right to.
	 */
	setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ RLIM_INFINITY, RLIM_INFINITY });
	fd = epoll_create1(EPOLL_CLOEXEC);
	bpf->source = (struct source){ .read = bpf_read, .close = bpf_close, .fd = fd };
	bpf->shared = (struct family_shared){ .settings = *settings,
					      .event_queue = { .names = settings->names },
					      .poll_fd = fd };
	bpf->tree.poll_fd = fd;
	err = fd < 0 ? error_set(error, -errno, "cannot wait for probes: %s", strerror(errno)) :
		       bpf_open_families(bpf, error);
	if (err)
		bpf_close(&bpf->source);
	else
		*source = &bpf->source;
	return err;
}

static void take_nothing(void *context, const void *record, size_t size)
{
}

/*
 * The test ring is made through libbpf, which raises the limit of locked memory that Linux 5.10
 * counts it against.
 */
int bpf_source_check(struct error *error)
{
	struct channel channel;
	int err = channel_open(&channel,
			       &(struct channel_settings){ .take = take_nothing, .poll_fd = -1 });

	if (err == -EINVAL)
		return error_set(error, err,
				 "this kernel has no BPF ring, which came in Linux 5.8");
	if (err)
		return error_set(error, err, "%s", refusal_cause(err) ?: strerror(-err));
	channel_close(&channel);
	return 0;
}

/* Without the right to probe, there is no point in knowing of children. */
static bool bpf_follows_command(const struct bpf_source *bpf)
{
	return !geteuid() || bpf->shared.settings.options->probes.count;
}

/*
 * Following a process takes a perf event on each of its threads, which is only worth it with
 * --probe.
 */
void bpf_source_add(struct source *source, pid_t pid, int64_t since)
{
	struct bpf_source *bpf = bpf_of(source);

	tree_add(&bpf->tree,
		 (struct process_change){ .kind = CHANGE_RUNNING, .pid = pid, .time = since },
		 bpf->shared.settings.options->probes.count);
	bpf_pass_changes(bpf, false);
	tree_clear(&bpf->tree);
}

static void bpf_add_launched(void *context, pid_t pid)
{
	struct bpf_source *bpf = context;

	tree_add(&bpf->tree, (struct process_change){ .kind = CHANGE_RUNNING, .pid = pid },
		 bpf_follows_command(bpf));
}

int bpf_source_start(struct source *source, bool launched, struct error *error)
{
	struct bpf_source *bpf = bpf_of(source);
	const struct bpf_settings *settings = &bpf->shared.settings;
	int err = 0;

	for (size_t i = 0; !err && i < bpf->count; i++)
		if (bpf->families[i]->start)
			err = bpf->families[i]->start(bpf->families[i], error);
	if (err)
		return err;
	if (launched)
		bpf_walk_traced(bpf, bpf_add_launched);
	for (size_t i = 0; i < settings->pid_count; i++)
		bpf_source_add(source, settings->pids[i], 0);
	bpf_pass_changes(bpf, false);
	tree_clear(&bpf->tree);
	return 0;
}

void bpf_source_hold(struct source *source, pid_t pid)
{
	struct bpf_source *bpf = bpf_of(source);

	tree_add(&bpf->tree, (struct process_change){ .kind = CHANGE_HELD, .pid = pid },
		 bpf_follows_command(bpf));
	bpf_pass_changes(bpf, false);
	tree_clear(&bpf->tree);
}

bool bpf_source_found(const struct source *source)
{
	return bpf_of(source)->shared.found;
}
