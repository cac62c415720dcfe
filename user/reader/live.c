// SPDX-License-Identifier: MIT
/*
 * A recorder inside the program that it records. @lock protects the members that follow it. The
 * recorder's thread takes it for each pass over the new events. A caller of the API takes it to
 * make a pass of its own and to copy the result.
 */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "analysis/analysis.h"
#include "base/helper_thread.h"
#include "model/clock.h"
#include "profile/profile.h"
#include "profile/row_limit.h"
#include "reader/reader.h"
#include "reader/snapshot.h"
#include "record/event_chain.h"
#include "source/memory/memory_source.h"
#include "store/dump_writer.h"

#define PERIOD (20 * NS_PER_MS)

struct stagetrace_live {
	pthread_t thread;
	pthread_cond_t stopped;
	pthread_mutex_t lock;
	bool stopping;
	int status; /* the failure that ended the recording */
	struct clock_pair start;
	struct names names;
	struct source *source;
	struct event_chain chain;
	struct row_limit limit;
	struct profile *profile;
	struct event *ring;
	size_t ring_length;
	uint64_t total; /* the events that have gone into the ring */
};

static void ignore_note(const char *text)
{
}

static int live_store(void *context, const struct event *events, size_t count)
{
	struct stagetrace_live *live = context;

	for (size_t i = 0; live->ring_length && i < count; i++)
		live->ring[live->total++ % live->ring_length] = events[i];
	return row_limit_write(&live->limit, events, count);
}

/*
 * Read the new events into the profile. With @at_once, which is for a caller that wants the figures
 * now, the merge does not hold events back to wait for late ones.
 */
static int live_pass(struct stagetrace_live *live, bool at_once)
{
	const struct event_sink input = event_chain_input(&live->chain);
	int64_t start = clock_now(), limit;
	struct error error;

	live->status = live->status ?: live->source->read(live->source, &input, false, &error);
	/* The map from the counter onto the clock may put an event a moment after its time. */
	limit = at_once ? INT64_MAX : event_chain_limit(&live->chain, start);
	live->status = live->status ?: event_chain_flush(&live->chain, limit);
	return live->status;
}

static void *live_run(void *context)
{
	struct stagetrace_live *live = context;

	pthread_mutex_lock(&live->lock);
	while (!live->stopping && !live_pass(live, false)) {
		int64_t until = clock_now() + PERIOD;

		pthread_cond_timedwait(&live->stopped, &live->lock,
				       &(struct timespec){ until / NS_PER_S, until % NS_PER_S });
	}
	pthread_mutex_unlock(&live->lock);
	return NULL;
}

static void monotonic_cond_init(pthread_cond_t *cond)
{
	pthread_condattr_t attributes;

	pthread_condattr_init(&attributes);
	pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
	pthread_cond_init(cond, &attributes);
	pthread_condattr_destroy(&attributes);
}

static void live_free(struct stagetrace_live *live)
{
	if (live->source)
		live->source->close(live->source);
	event_chain_close(&live->chain);
	row_limit_release(&live->limit);
	profile_free(live->profile);
	names_release(&live->names);
	free(live->ring);
	free(live);
}

static int live_attach(struct stagetrace_live *live)
{
	struct memory_source *memory;
	struct error error;
	int status = memory_source_open(&memory, &live->names, MEMORY_DEFAULT_BUFFER, ignore_note,
					&error);

	if (status)
		return status;
	live->source = memory_source_base(memory);
	live->start = clock_pair_now();
	return memory_source_watch(memory, getpid(), 0, &error) ?:
								  memory_source_start(memory, &error);
}

int stagetrace_live_start(struct stagetrace_live **result, size_t kept_events)
{
	struct stagetrace_live *live = calloc(1, sizeof(*live));
	int status;

	if (!live)
		return -ENOMEM;
	pthread_mutex_init(&live->lock, NULL);
	monotonic_cond_init(&live->stopped);
	live->ring_length = kept_events;
	live->ring = calloc(MAX(kept_events, 1U), sizeof(*live->ring));
	live->profile = profile_new_live(&live->names, WINDOW_ALL, HISTORY_LIVE);
	live->limit = (struct row_limit){ .names = &live->names,
					  .sink = { profile_write, live->profile },
					  .max_rows = ROW_LIMIT_MAX,
					  .max_closed_rows = ROW_LIMIT_MAX };
	/* This is the first stream, so its id is zero, which is what @live->limit.other holds. */
	status = names_stream(&live->names, NAMES_OTHER_STREAMS);
	status = status ?:
			  event_chain_open(&live->chain, &live->names, false, false,
					   (struct event_sink){ live_store, live });
	if (!status)
		status = live->ring && live->profile ? live_attach(live) : -ENOMEM;
	status = status ?: helper_thread_start(&live->thread, live_run, live);
	if (status)
		live_free(live);
	else
		*result = live;
	return status;
}

void stagetrace_live_stop(struct stagetrace_live *live)
{
	if (!live)
		return;
	pthread_mutex_lock(&live->lock);
	live->stopping = true;
	pthread_cond_signal(&live->stopped);
	pthread_mutex_unlock(&live->lock);
	pthread_join(live->thread, NULL);
	live_free(live);
}

int stagetrace_live_profile(struct stagetrace_live *live, struct stagetrace_profile **profile)
{
	struct summary summary = { 0 };
	int status;

	pthread_mutex_lock(&live->lock);
	status = live_pass(live, true) ?: profile_advance(live->profile, clock_now());
	status = status ?: analysis_summarize(live->profile, &summary);
	status = status ?:
			  snapshot_make(profile, &summary, live->start.monotonic,
					(struct window){ live->start.monotonic, clock_now() });
	pthread_mutex_unlock(&live->lock);
	summary_release(&summary);
	return status;
}

/* Once the ring has wrapped, the copy starts with its oldest event. */
static int live_dump(struct stagetrace_live *live, int fd, struct error *error)
{
	size_t count = MIN(live->total, live->ring_length);
	size_t oldest = live->total > count ? live->total % count : 0;
	struct trace_info info = { .start = live->start };
	struct dump_writer *writer;
	int status;

	if (live->total > count) {
		info.start.monotonic = MAX(live->ring[oldest].time, live->start.monotonic);
		info.start.wall += info.start.monotonic - live->start.monotonic;
	}
	gethostname(info.host, sizeof(info.host) - 1);
	status = dump_writer_open(&writer, fd, &live->names, &info,
				  &(struct dump_options){ .wait = true }, error);
	if (status)
		return status;
	/* dump_writer_close() reports any failure of these writes. */
	dump_writer_write(writer, live->ring + oldest, count - oldest);
	dump_writer_write(writer, live->ring, oldest);
	return dump_writer_close(writer, clock_pair_now(), error);
}

int stagetrace_trace_add_live(struct stagetrace_trace *trace, struct stagetrace_live *live)
{
	int fd = memfd_create("trace", MFD_CLOEXEC), status;

	pthread_mutex_lock(&live->lock);
	status = fd < 0 ? -errno : live_pass(live, true);
	if (status)
		error_set(&trace->error, status, "cannot copy the live trace: %s",
			  strerror(-status));
	else
		status = live_dump(live, fd, &trace->error);
	pthread_mutex_unlock(&live->lock);
	if (!status) {
		lseek(fd, 0, SEEK_SET);
		return reader_add(trace, fd, "the live trace", 0);
	}
	if (fd >= 0)
		close(fd);
	return status;
}
