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
	struct host host;
	struct tree tree;
	struct family *families[PROBE_MAX_SPECS + 4];
	size_t count;
};

static struct bpf_source *bpf_of(const struct source *source)
{
	return container_of(source, struct bpf_source, source);
}

static void bpf_spread_news(struct bpf_source *bpf, bool exits)
{
	for (const struct news *news = bpf->tree.news; news < bpf->tree.news + bpf->tree.count;
	     news++)
		for (size_t i = 0; i < bpf->count && (news->kind == NEWS_EXIT) == exits; i++)
			if (bpf->families[i]->hear)
				bpf->families[i]->hear(bpf->families[i], news);
}

static int bpf_read(struct source *source, const struct event_sink *sink, bool last,
		    struct error *error)
{
	struct bpf_source *bpf = bpf_of(source);
	struct host *host = &bpf->host;
	struct epoll_event ready[64];
	int err;

	while (epoll_wait(source->fd, ready, ARRAY_SIZE(ready), 0) == ARRAY_SIZE(ready))
		;
	tree_read(&bpf->tree);
	bpf_spread_news(bpf, false);
	for (size_t i = 0; i < bpf->count; i++)
		bpf->families[i]->read(bpf->families[i], last);
	bpf_spread_news(bpf, true);
	tree_clear(&bpf->tree);
	/* Rings and new processes wake the recorder, but probes that are in need looking after. */
	source->patience = host->found || host->settings.options->probes.count ||
					   host->settings.options->v4l2 ||
					   host->settings.options->fences ?
				   0 :
				   SOURCE_PATIENT;
	if (last && host->late_count)
		host_note(
			host,
			"probes reached a new process or library up to %s after it could first run (%s); calls in that time are missing, and marked as a gap",
			units_time((double)host->longest_late).text,
			host->late_count == 1 ? "once" : "several times");
	err = event_queue_flush(&host->event_queue, sink);
	return err ? error_set(error, err, "cannot read the probes: %s", strerror(-err)) : 0;
}

static void bpf_close(struct source *source)
{
	struct bpf_source *bpf = bpf_of(source);

	for (size_t i = 0; i < bpf->count; i++)
		bpf->families[i]->close(bpf->families[i]);
	tree_release(&bpf->tree);
	event_queue_release(&bpf->host.event_queue);
	close(source->fd);
	free(bpf);
}

/* Keep the family that has just been opened, or do without it if the kernel is to blame. */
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
	if (err != -EOPNOTSUPP || (bpf->host.settings.alone && !bpf->count && !others))
		return err;
	bpf->host.settings.note(error->text);
	return 0;
}

/* A process that is running may have no hooks. Nobody asked for this, so a failure is not told. */
static void bpf_try_scheduler(struct bpf_source *bpf)
{
	struct family **family = &bpf->families[bpf->count];
	struct error ignored;

	if (!sched_probes_open(family, &bpf->host, &ignored)) {
		bpf->count++;
	} else if (*family) {
		(*family)->close(*family);
		*family = NULL;
	}
}

static int bpf_open_families(struct bpf_source *bpf, struct error *error)
{
	struct host *host = &bpf->host;
	const struct bpf_options *options = host->settings.options;
	int err = 0;

#define OPEN(function, others, ...) \
	bpf_admit(bpf, function(&bpf->families[bpf->count], __VA_ARGS__, error), others, error)
	for (size_t i = 0; !err && i < options->probes.count; i++)
		err = OPEN(user_probes_open, false, host, &options->probes.specs[i]);
	if (!err && options->sched)
		err = OPEN(sched_probes_open, false, host);
	else if (!err && host->settings.pid_count)
		bpf_try_scheduler(bpf);
	if (!err && options->v4l2)
		err = OPEN(v4l2_probes_open, options->fences, host);
	if (!err && options->fences)
		err = OPEN(fence_probes_open, false, host);
	return err ?: OPEN(ffmpeg_probes_open, false, host);
#undef OPEN
}

int bpf_source_open(struct source **source, const struct bpf_settings *settings,
		    struct error *error)
{
	struct bpf_source *bpf = calloc(1, sizeof(*bpf));
	int fd, err;

	if (!bpf)
		return error_no_memory(error);
	/* Linux 5.10 charges maps to this. libbpf would raise it only after --user has taken
	 * effect. */
	setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ RLIM_INFINITY, RLIM_INFINITY });
	fd = epoll_create1(EPOLL_CLOEXEC);
	bpf->source = (struct source){ .read = bpf_read, .close = bpf_close, .fd = fd };
	bpf->host = (struct host){ .settings = *settings,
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

/* Through libbpf, which lifts the limit of locked memory that Linux 5.10 charges a ring to. */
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
	return !geteuid() || bpf->host.settings.options->probes.count;
}

/* Following takes an event on each of its threads, which only --probe makes worthwhile. */
void bpf_source_add(struct source *source, pid_t pid, int64_t since)
{
	struct bpf_source *bpf = bpf_of(source);

	tree_add(&bpf->tree, (struct news){ .kind = NEWS_RUNNING, .pid = pid, .time = since },
		 bpf->host.settings.options->probes.count);
	bpf_spread_news(bpf, false);
	tree_clear(&bpf->tree);
}

int bpf_source_start(struct source *source, bool launched, struct error *error)
{
	struct bpf_source *bpf = bpf_of(source);
	const struct bpf_settings *settings = &bpf->host.settings;
	int err = 0;

	for (size_t i = 0; !err && i < bpf->count; i++)
		if (bpf->families[i]->start)
			err = bpf->families[i]->start(bpf->families[i], error);
	if (err)
		return err;
	if (launched)
		tree_add_descendants(&bpf->tree, bpf_follows_command(bpf));
	for (size_t i = 0; i < settings->pid_count; i++)
		bpf_source_add(source, settings->pids[i], 0);
	bpf_spread_news(bpf, false);
	tree_clear(&bpf->tree);
	return 0;
}

void bpf_source_hold(struct source *source, pid_t pid)
{
	struct bpf_source *bpf = bpf_of(source);

	tree_add(&bpf->tree, (struct news){ .kind = NEWS_HELD, .pid = pid },
		 bpf_follows_command(bpf));
	bpf_spread_news(bpf, false);
	tree_clear(&bpf->tree);
}

bool bpf_source_found(const struct source *source)
{
	return bpf_of(source)->host.found;
}
