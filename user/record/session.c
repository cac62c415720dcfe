// SPDX-License-Identifier: MIT
#include "record/session.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/util.h"
#include "model/clock.h"
#include "source/bpf/gst_probes.h"
#include "source/module/module_source.h"

/* With the dump's thread, this stays under 20 wake-ups a second. */
#define LONGEST_PERIOD (60 * NS_PER_MS)
#define SHORTEST_PERIOD NS_PER_MS
/* Passes come sooner when one finds more than this share of a buffer used. */
#define AIMED_FILL 0.125
/* How long the merge waits for stragglers; less when it holds many events. */
#define HOLD_BACK (100 * NS_PER_MS)
#define FLOOD_HOLD_BACK (5 * NS_PER_MS)
#define FLOOD_EVENTS 262144

#define MAX_POLLED 64

/* The end of the chain. A failure of the dump shows in dump_writer_tick(). */
static int session_store(void *context, const struct event *events, size_t count)
{
	struct session *session = context;

	for (size_t i = 0; i < count; i++) {
		session->events += event_weight(&events[i]);
		if (events[i].kind == EVENT_GAP)
			session->lost_events += events[i].arg;
		session->has_gauges |= events[i].kind == EVENT_GAUGE;
		session->has_cycles |= events[i].flags & (EVENT_CYCLES | EVENT_USER_CYCLES);
	}
	dump_writer_write(session->dump, events, count);
	if (session->profile && profile_write(session->profile, events, count)) {
		session->settings->note(
			"too many stages and streams for a closing profile; the dump goes on");
		profile_free(session->profile);
		session->profile = NULL;
	}
	return 0;
}

int session_add_source(struct session *session, struct source *source, struct error *error)
{
	if (array_reserve(session->sources, session->source_capacity, session->source_count + 1)) {
		source->close(source);
		return error_no_memory(error);
	}
	session->sources[session->source_count++] = source;
	return 0;
}

/* Trouble with a process that has the library too does not keep its stages from being recorded. */
static int session_open_probes(struct session *session, pid_t pid, struct error *error)
{
#if WITH_BPF
	const struct session_settings *settings = session->settings;
	struct source *source;
	int result = gst_probes_open(&source, pid, settings->buffer, settings->bpf.rate,
				     settings->note, error);

	if (result && memory_source_count(session->memory, pid)) {
		settings->note(error->text);
		return 0;
	}
	result = result ?: session_add_source(session, source, error);
	if (result)
		return result;
	session->probes[session->probe_count++] = source;
#endif
	return 0;
}

static int session_open_devices(struct session *session, struct error *error)
{
	const struct session_settings *settings = session->settings;
	struct source *source;
	int result = module_source_open(&source, &session->names, settings->devices,
					settings->buffer, error);

	result = result ?: session_add_source(session, source, error);
	if (!result)
		session->module = source;
	return result;
}

static int session_open_bpf(struct session *session, struct error *error)
{
	const struct session_settings *settings = session->settings;
	const struct bpf_settings bpf = {
		.options = &settings->bpf,
		.names = &session->names,
		.command = settings->command ? settings->command[0] : NULL,
		.pids = settings->pids.pids,
		.pid_count = settings->pids.count,
		.buffer = settings->buffer,
		.alone = !settings->command && !settings->pids.count && !settings->devices,
		.note = settings->note,
		.excuse = &session->excuse
	};
	int result = bpf_source_open(&session->bpf, &bpf, error);

	return result || !session->bpf ? result : session_add_source(session, session->bpf, error);
}

static int session_open_sources(struct session *session, struct error *error)
{
	const struct session_settings *settings = session->settings;
	int result = memory_source_open(&session->memory, &session->names, settings->buffer,
					settings->note, error);

	if (!result)
		result = session_add_source(session, memory_source_base(session->memory), error);
	if (!result && settings->cycles)
		memory_source_want_cycles(session->memory);
	if (!result && settings->devices)
		result = session_open_devices(session, error);
	for (size_t i = 0; !result && i < settings->pids.count; i++)
		result = memory_source_watch(session->memory, settings->pids.pids[i], false, error);
	for (size_t i = 0; !result && i < settings->pids.count; i++)
		result = session_open_probes(session, settings->pids.pids[i], error);
	return result ?: session_open_bpf(session, error);
}

/* The sources begin to yield events. */
static int session_start_sources(struct session *session, struct error *error)
{
	int result = session->module ? module_source_start(session->module, error) : 0;

	result = result ?: memory_source_start(session->memory, error);
	return result ?: bpf_source_start(session->bpf, session->target.command, error);
}

static void session_hold_command(void *context, pid_t pid)
{
	struct session *session = context;

	if (!session->settings->delay)
		bpf_source_hold(session->bpf, pid);
}

int session_open(struct session *session, const struct session_settings *settings,
		 struct error *error)
{
	struct event_sink sink = { session_store, session };
	int result;

	*session = (struct session){ .settings = settings,
				     .end_at = INT64_MAX,
				     .period = SHORTEST_PERIOD };
	result = target_open(&session->target, &settings->pids, error);
	if (!result && settings->command)
		result = command_check(settings->command[0], error);
	if (result)
		return result;
	session->profile = profile_new(&session->names, WINDOW_ALL);
	if (settings->devices) {
		session->linker = linker_new(&session->names, sink);
		sink = (struct event_sink){ linker_write, session->linker };
	}
	session->gst = gst_interpreter_new(&session->names, sink);
	session->merged = (struct event_sink){ gst_interpreter_write, session->gst };
	if (!session->profile || !session->gst || !sink.context)
		return error_no_memory(error);
	return session_open_sources(session, error);
}

static void info_describe(struct trace_info *info, const struct session_settings *settings)
{
	FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");

	if (file) {
		if (fgets(info->boot_id, sizeof(info->boot_id), file))
			info->boot_id[strcspn(info->boot_id, "\n")] = '\0';
		fclose(file);
	}
	gethostname(info->host, sizeof(info->host) - 1);

	file = fmemopen(info->command, sizeof(info->command) - 1, "w");
	if (!file)
		return;
	for (char **word = settings->command; word && *word; word++)
		fprintf(file, "%s%s", word == settings->command ? "" : " ", *word);
	for (size_t i = 0; i < settings->pids.count; i++)
		fprintf(file, "%s%d", i ? "," : "pid ", settings->pids.pids[i]);
	fclose(file);
}

static int session_begin(struct session *session, struct error *error)
{
	int64_t duration = session->settings->duration;
	int result;

	info_describe(&session->info, session->settings);
	session->info.start = clock_pair_now();
	result = dump_writer_open(&session->dump, session->output, &session->names, &session->info,
				  NULL, error);
	result = result ?: session_start_sources(session, error);
	if (duration)
		session->end_at = clock_now() + duration;
	session->period = SHORTEST_PERIOD;
	return result;
}

int session_start(struct session *session, int output, struct error *error)
{
	const struct session_settings *settings = session->settings;
	int result;

	target_catch_signals(&session->target);
	session->output = output;
	session->pass_at = clock_now();
	session->begin_at = session->pass_at + settings->delay;
	result = settings->delay ? 0 : session_begin(session, error);
	if (result || !settings->command)
		return result;
	result = target_launch(&session->target, settings->command,
			       memory_source_variable(session->memory),
			       (struct launch_hook){ session_hold_command, session }, error);
	return result ?: memory_source_watch(session->memory, session->target.command, true, error);
}

static void session_wait(struct session *session)
{
	int64_t until = MIN(session->pass_at + session->period,
			    session->dump ? session->end_at : session->begin_at);
	int64_t wait = MAX(until - clock_now(), 0);
	struct pollfd fds[MAX_POLLED] = { { session->target.fd, POLLIN, 0 } };
	nfds_t count = 1;

	for (size_t i = 0; i < session->source_count && count < MAX_POLLED; i++)
		if (session->sources[i]->fd >= 0)
			fds[count++] = (struct pollfd){ session->sources[i]->fd, POLLIN, 0 };
	ppoll(fds, count, &(struct timespec){ wait / NS_PER_S, wait % NS_PER_S }, NULL);
}

/* Shorten the period at once, and let it grow back slowly. */
static void session_pace(struct session *session, int64_t elapsed)
{
	double period = MIN(2 * session->period, LONGEST_PERIOD);
	double fill = session->memory_status.fill;

	if (fill > 0)
		period = MIN(period, (double)MIN(elapsed, session->period) * AIMED_FILL / fill);
	session->period = MAX((int64_t)period, SHORTEST_PERIOD);
}

/*
 * Events leave the merge by the time at which the pass began. Whatever happened before then has
 * been read, however long the recorder was stopped before the pass or in the middle of it.
 */
static int session_pass(struct session *session, bool last, struct error *error)
{
	const struct event_sink sink = { merge_write, &session->merge };
	int64_t start = clock_now(), limit;
	int result = 0;

	for (size_t i = 0; !result && i < session->source_count; i++)
		if (session->dump || session->sources[i] == memory_source_base(session->memory))
			result = session->sources[i]->read(session->sources[i], &sink, last, error);
	session->memory_status = memory_source_status(session->memory);
	session_pace(session, start - session->pass_at);
	session->pass_at = start;
	if (last)
		session->info.end = clock_pair_now();
	if (result || !session->dump)
		return result;

	limit = start - (merge_held(&session->merge) > FLOOD_EVENTS ? FLOOD_HOLD_BACK : HOLD_BACK);
	result = merge_flush(&session->merge, clock_now(), last ? INT64_MAX : limit,
			     &session->merged);
	if (last && !result)
		result = gst_interpreter_finish(session->gst, session->info.end.monotonic);
	return result ? error_set(error, result, "cannot merge events: %s", strerror(-result)) : 0;
}

int session_step(struct session *session, struct error *error)
{
	int result = 0;

	session_wait(session);
	target_update(&session->target);
	if (clock_now() >= MIN(session->end_at, session->target.stop_at))
		return 0;
	if (!session->dump && clock_now() >= session->begin_at)
		result = session_begin(session, error);
	result = result ?: session_pass(session, false, error);
	if (result)
		return result;
	/* session_finish() has the message. */
	if (session->dump && dump_writer_tick(session->dump, clock_pair_now()))
		return 0;
	return !target_is_over(&session->target, session->memory_status.regions_alive);
}

static void session_close_sources(struct session *session)
{
	while (session->source_count) {
		struct source *source = session->sources[--session->source_count];

		source->close(source);
	}
	session->memory = NULL;
	session->module = NULL;
}

int session_finish(struct session *session, struct error *error)
{
	int result = session->dump ? 0 : session_begin(session, error), closed;
	struct error ignored;

	result = result ?: session_pass(session, true, error);
	session->found = session->memory_status.regions_seen || bpf_source_found(session->bpf);
#if WITH_BPF
	for (size_t i = 0; i < session->probe_count; i++)
		session->found |= gst_probes_attached(session->probes[i]);
#endif
	if (session->module)
		session->device_losses = module_source_device_losses(session->module);
	session_close_sources(session);
	if (session->dump)
		session->unwritten_events = dump_writer_lost(session->dump);
	closed = dump_writer_close(session->dump, result ? clock_pair_now() : session->info.end,
				   result ? &ignored : error);
	session->dump = NULL;
	merge_release(&session->merge);
	return result ?: closed;
}

void session_close(struct session *session)
{
	struct error ignored;

	session_close_sources(session);
	free(session->sources);
	dump_writer_close(session->dump, clock_pair_now(), &ignored);
	merge_release(&session->merge);
	gst_interpreter_free(session->gst);
	linker_free(session->linker);
	profile_free(session->profile);
	names_release(&session->names);
	target_close(&session->target);
}
