// SPDX-License-Identifier: MIT
#include "record/session.h"

#include <assert.h>
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/cores.h"
#include "base/util.h"
#include "lineage/sample_placer.h"
#include "model/clock.h"
#include "record/environment.h"
#include "record/recording_info.h"
#include "record/stream_sweep.h"
#include "uapi/wait_table.h"

/*
 * Each pass finds the CPU's caches cold, and at the event rates of cameras that is most of its
 * cost. So the sources are read as seldom as they allow, and events leave the merge in batches of
 * this duration, or sooner if event_chain_is_full().
 */
#define USUAL_LAG (500 * NS_PER_MS)
/* A flush is due this much early, since passes are never exactly on time. */
#define LAG_SLACK (2 * NS_PER_MS)
/* After this long without a frame, passes come as seldom as SOURCE_LONGEST_PERIOD. */
#define IDLE_AFTER (3 * NS_PER_S)
#define SHORTEST_PERIOD NS_PER_MS
/* Passes come sooner when one finds more than this share of a buffer used. */
#define AIMED_FILL 0.125

#define MAX_POLLED 64

/* Without the profile, a dump is still worth having, but metrics and triggers would be wrong. */
static void session_lose_profile(struct session *session, int code)
{
	if (live_is_needed(&session->live))
		session->failure = code;
	else
		session->settings->note(
			"too many stages and streams for a closing profile; the dump goes on");
}

static void session_pass_breach(struct session *session)
{
	struct trigger *trigger = &session->live.trigger;

	if (trigger->breached)
		archive_trigger(&session->archive, trigger->breached_at, trigger->reason, false);
	trigger->breached = false;
}

static void session_count_gap(struct session *session, const struct event *gap)
{
	session->lost_events += gap->lost;
	if (gap->gap_cause < GAP_CAUSE_COUNT)
		session->lost_for[gap->gap_cause] += gap->lost;
	if (gap->gap_cause != GAP_BLIND || gap->until <= session->blind_until)
		return;
	session->blind_time += gap->until - MAX(gap->time, session->blind_until);
	session->blind_until = gap->until;
}

static void session_count(struct session *session, const struct event *events, size_t count)
{
	int64_t latest = session->extent.end.monotonic;
	size_t plain = 0;

	for (const struct event *event = events; event < events + count; event++) {
		latest = MAX(latest, event->time);
		if (likely(event_is_plain(event))) {
			plain++;
			continue;
		}
		session->events += event_weight(event);
		if (event->kind == EVENT_GAP)
			session_count_gap(session, event);
		/*
		 * The throttling gauges are on by default, so they alone do not count as having
		 * recorded something.
		 */
		session->has_gauges |= event->kind == EVENT_GAUGE &&
				       !stage_is_sampled_by(&session->names.stages[event->stage],
							    NAMES_THROTTLING_SAMPLER);
		session->has_cycles |= event->kind <= EVENT_END &&
				       event->flags & (EVENT_CYCLES | EVENT_USER_CYCLES);
		trace_stretch(&session->extent, &session->names, event, 1);
	}
	session->extent.end.monotonic = latest;
	session->events += plain;
}

int session_store(void *context, const struct event *events, size_t count)
{
	struct session *session = context;
	int result;

	if (session->forward.write)
		return session->forward.write(session->forward.context, events, count);
	result = live_write(&session->live, events, count);
	if (result)
		session_lose_profile(session, result);
	session_count(session, events, count);
	session_pass_breach(session);
	archive_write(&session->archive, events, count, session->pass_at);
	return 0;
}

/*
 * The sink for a recording of the load phase alone. Only the library has load-phase stages, and its
 * source already filters out the others. This filters the events of the other sources.
 */
static int session_store_loads(void *context, const struct event *events, size_t count)
{
	const struct session *session = context;

	for (const struct event *event = events; count--; event++)
		if (event->kind == EVENT_GAP || event->kind == EVENT_CLOSE ||
		    event->kind == EVENT_GAUGE || event->kind == EVENT_AWAY ||
		    (event_has_stage(event) &&
		     session->names.stages[event->stage].flags & STAGE_LOAD))
			session_store(context, event, 1);
	return 0;
}

static void session_hold_command(void *context, pid_t pid)
{
	struct session *session = context;

	memory_source_watch_descendants(session->sources.memory, pid);
	if (!session->settings->delay)
		bpf_source_hold(session->sources.bpf, pid);
}

static size_t pid_add(pid_t pids[SAMPLE_MAX_PROCESSES], size_t count, pid_t pid)
{
	for (size_t i = 0; i < count; i++)
		if (pids[i] == pid)
			return count;
	if (count < SAMPLE_MAX_PROCESSES)
		pids[count++] = pid;
	return count;
}

static size_t session_add_processes(const struct session *session, pid_t pids[SAMPLE_MAX_PROCESSES],
				    size_t count)
{
	pid_t listed[MAX(TARGET_MAX_PIDS, SAMPLE_MAX_PROCESSES)];
	size_t found;

	if (!session->sources.memory)
		return count;
	found = memory_source_pids(session->sources.memory, listed, ARRAY_SIZE(listed));
	for (size_t i = 0; i < found; i++)
		count = pid_add(pids, count, listed[i]);
	if (session->target.running)
		count = pid_add(pids, count, session->target.command);
	found = attachments_list(&session->attachments, listed);
	for (size_t i = 0; i < found; i++)
		count = pid_add(pids, count, listed[i]);
	return count;
}

static size_t session_list_own_processes(void *context, pid_t pids[SAMPLE_MAX_PROCESSES])
{
	return session_add_processes(context, pids, 0);
}

size_t session_list_processes(void *context, pid_t pids[SAMPLE_MAX_PROCESSES])
{
	const struct session *session = context, *each;
	size_t count = 0;

	if (*session->settings->user)
		return session_add_processes(session, pids, 0);
	for_each_session(each, session)
		count = session_add_processes(each, pids, count);
	return count;
}

static bool session_thread_has_frames(void *context, uint32_t thread)
{
	const struct session *session = context;

	return !session->chain.samples || sample_placer_has_frames(session->chain.samples, thread);
}

static int session_open_sources(struct session *session, struct error *error)
{
	struct process_lister lister = { .context = session };
	int result;

	if (settings_have_process(session->settings))
		lister.list = session_list_processes;
	result = sources_open(&session->sources, lister, error);
	/* Each user's session has the stacks of its own processes. */
	lister.list = session_list_own_processes;
	result = result ?:
			  sources_open_stacks(&session->sources, lister, session_thread_has_frames,
					      error);
	result = result ?: attachments_open(&session->attachments, error);
	return result ?:
			sources_open_bpf(
				&session->sources,
				(struct process_walker){ attachments_walk, &session->attachments },
				error);
}

static void session_close_sources(struct session *session)
{
	attachments_close(&session->attachments);
	sources_close(&session->sources);
}

int session_open(struct session *session, const struct session_settings *settings,
		 struct error *error)
{
	struct event_sink sink = { settings->phases & PHASE_EXECUTE ? session_store :
								      session_store_loads,
				   session };
	int result;

	*session = (struct session){ .settings = settings,
				     .names = { .naming = &settings->naming },
				     .sources = { .settings = settings,
						  .names = &session->names,
						  .budget = &session->budget },
				     .attachments = { .settings = settings,
						      .sources = &session->sources },
				     .archive = { .settings = &settings->archive,
						  .live = &session->live,
						  .note = settings->note,
						  .budget = &session->budget },
				     .budget = { .total = settings->memory_limit },
				     .end_at = INT64_MAX,
				     .period = SHORTEST_PERIOD,
				     .lag = settings->live.window ? 0 : SOURCE_LONGEST_PERIOD };
	if (settings->archive.flight)
		session_limit_lag(session, MIN(settings->archive.flight / 8, USUAL_LAG));
	result = target_open(&session->target, &settings->pids, error);
	if (!result && settings->command)
		result = command_check(settings->command[0], error);
	if (result)
		return result;
	result = live_open(&session->live, &settings->live, &session->names, settings->endless);
	if (result || event_chain_open(&session->chain, &session->names,
				       settings->devices || settings->samples.hz[SAMPLER_DEVICE] ||
					       settings->bpf.v4l2 || settings->bpf.probes.count ||
					       settings->bpf.probes.kernel_count,
				       settings->stacks, sink))
		return error_no_memory(error);
	result = session_open_sources(session, error);
	if (result || !settings->command)
		return result;
	result = environment_set(memory_source_variable(session->sources.memory), error);
	result = result ?: environment_add_plugin(error);
	result = result ?: environment_add_python(settings->note, error);
	result = result ?: python_probes_export(&settings->bpf.probes, error);
	if (result || settings->no_preload)
		return result;
	if (session->sources.stack_variable)
		result = environment_set(session->sources.stack_variable, error);
	if (!result && settings->bpf.probes.count)
		result = environment_set(WAIT_TABLE_VARIABLE "=1", error);
	return result ?: environment_add_preload(settings->command[0], settings->note, error);
}

static int session_begin(struct session *session, struct error *error)
{
	int64_t duration = session->settings->duration;
	int result;

	recording_info_fill(&session->info, session->settings);
	session->info.start = clock_pair_now();
	session->extent = session->info;
	session->released = session->active_at = session->info.start.monotonic;
	result = archive_begin(&session->archive, &session->names, &session->info, error);
	session->recording = !result;
	session->attachments.recording_since = session->info.start.monotonic;
	result = result ?: sources_start(&session->sources, session->target.command, error);
	if (duration)
		session->end_at = clock_now() + duration;
	session->period = SHORTEST_PERIOD;
	return result;
}

int session_start(struct session *session, struct error *error)
{
	const struct session_settings *settings = session->settings;
	int result;

	target_catch_signals(&session->target);
	session->target.inheritance.output = settings->command_output;
	session->pass_at = clock_now();
	session->begin_at = session->pass_at + settings->delay;
	result = settings->delay ? 0 : session_begin(session, error);
	if (result)
		return result;
	/*
	 * Probes only report from the first pass on. Make that pass now, since the caller is about
	 * to tell the user that the recording has started.
	 */
	if (!settings->command) {
		result = session->recording ? session_work(session, error) : 0;
		return MIN(result, 0);
	}
	result = target_launch(&session->target, settings->command,
			       (struct launch_hook){ session_hold_command, session }, error);
	return result ?:
			attachments_add_command(&session->attachments, session->target.command,
						error);
}

static void session_wait(struct session *session)
{
	int64_t until = MIN(session->pass_at + session->period,
			    session->recording ? session->end_at : session->begin_at);
	int64_t now = clock_now(), wait = MAX(until - now, 0);
	struct pollfd fds[MAX_POLLED] = { { session->target.fd, POLLIN, 0 } };
	struct session *each;
	nfds_t count = 1;

	for (size_t i = 0; i < session->waker_count; i++)
		fds[count++] = (struct pollfd){ session->wakers[i], POLLIN, 0 };
	for (size_t i = 0; i < session->sources.count && count < MAX_POLLED; i++)
		if (session->sources.list[i]->fd >= 0)
			fds[count++] = (struct pollfd){ session->sources.list[i]->fd, POLLIN, 0 };
	ppoll(fds, count, &(struct timespec){ wait / NS_PER_S, wait % NS_PER_S }, NULL);
	/*
	 * A signal or a request for figures ended the wait, so flush the merge to have the latest
	 * events.
	 */
	for (size_t i = 0; i <= session->waker_count; i++)
		if (fds[i].revents)
			for_each_session(each, session)
				each->flush_at = 0;
}

static int64_t session_lag(const struct session *session)
{
	if (archive_is_triggered(&session->archive))
		return 0;
	return session->pass_at - session->active_at > IDLE_AFTER ? session->lag :
								    MIN(session->lag, USUAL_LAG);
}

static int64_t session_longest_period(const struct session *session)
{
	int64_t lag = session_lag(session), patience = lag;

	if (!session->recording || target_is_ending(&session->target))
		return SOURCE_USUAL_PERIOD;
	for (size_t i = 0; i < session->sources.count; i++)
		patience = MIN(patience, session->sources.list[i]->patience);
	if (patience <= SOURCE_USUAL_PERIOD)
		return SOURCE_USUAL_PERIOD;
	/*
	 * Divide the lag into equal periods, so that work which is due once in each lag stays on
	 * time.
	 */
	return lag / howmany(lag, patience);
}

/* Shorten the period at once, and let it grow back slowly. */
static void session_pace(struct session *session, int64_t elapsed)
{
	double period = MIN(2 * session->period, session_longest_period(session));
	double fill = session->memory_status.fill;

	if (session->memory_status.backlog_since)
		period = 0;
	else if (fill > 0)
		period = MIN(period, (double)MIN(elapsed, session->period) * AIMED_FILL / fill);
	if (session->longest_period)
		period = MIN(period, (double)session->longest_period);
	session->period = MAX((int64_t)period, SHORTEST_PERIOD);
}

static void session_take_request(struct session *session)
{
	struct session *each;

	if (!session->target.dump_requested)
		return;
	if (session->settings->archive.flight)
		for_each_session(each, session)
			archive_trigger(&each->archive, clock_now(), "SIGUSR1 arrived", true);
	else
		session->settings->note("SIGUSR1 does nothing without --flight-recorder");
	session->target.dump_requested = false;
}

/* Every event up to @time has left the merge. */
static int session_advance(struct session *session, int64_t time, struct error *error)
{
	int result;

	session->released = MAX(session->released, time);
	result = live_advance(&session->live, session->released);
	if (result)
		session_lose_profile(session, result);
	session_pass_breach(session);
	if (session->failure == -E2BIG)
		return error_set(
			error, -E2BIG,
			"more than %d pairs of a stage and a stream; give elements and streams names that repeat",
			LINEAGE_MAX_SITES);
	/*
	 * A session that forwards its events never frees stream ids, because the receiver remembers
	 * which name each id had.
	 */
	if (!session->failure && !session->forward.write)
		session->failure =
			stream_sweep(&session->names, session->sources.memory, &session->chain,
				     &session->live, session->archive.dump);
	return session->failure ? error_no_memory(error) : 0;
}

static int session_read(struct session *session, bool last, struct error *error)
{
	const struct event_sink sink = event_chain_input(&session->chain);
	const struct source *memory = memory_source_base(session->sources.memory);
	int result = last ? 0 : attachments_update(&session->attachments, &sink, error);

	for (size_t i = 0; !result && i < session->sources.count; i++) {
		struct source *source = session->sources.list[i];

		if (session->recording || source == memory)
			result = source->read(source, &sink, last, error);
	}
	session->memory_status = memory_source_status(session->sources.memory);
	return result;
}

/*
 * The time up to which events may leave the merge. It counts back from the start of this pass, or
 * from the oldest unread record if there is a backlog. Everything before that has been read,
 * however long the recorder was stopped.
 */
static int64_t session_limit(const struct session *session)
{
	int64_t backlog_since = session->memory_status.backlog_since;
	size_t room = memory_budget_share(&session->budget, BUDGET_MERGE) / sizeof(struct event);

	/*
	 * The wait for a backlog is bounded by memory, since a program that forges its timestamps
	 * could otherwise make the merge hold its whole buffer.
	 */
	if (!backlog_since || merge_held(&session->chain.merge) > MAX(room, EVENT_CHAIN_FLOOD * 2U))
		return event_chain_limit(&session->chain, session->pass_at);
	return event_chain_limit(&session->chain, MIN(backlog_since, session->pass_at));
}

static int session_merge_failure(struct session *session, int result, struct error *error)
{
	session->broken = result;
	return result ? error_set(error, result, "cannot merge events: %s", strerror(-result)) : 0;
}

/*
 * Read and pass on all remaining events. The programs have stopped writing, so the backlog can only
 * shrink.
 */
static int session_drain(struct session *session, struct error *error)
{
	const struct event_sink sink = event_chain_input(&session->chain);
	struct source *memory = memory_source_base(session->sources.memory);
	int result = 0;

	while (!result && session->memory_status.backlog_since) {
		result = session_merge_failure(
			session, event_chain_flush(&session->chain, session_limit(session)), error);
		result = result ?: memory->read(memory, &sink, true, error);
		session->broken = result;
		session->memory_status = memory_source_status(session->sources.memory);
	}
	return result ?:
			session_merge_failure(
				session,
				event_chain_finish(&session->chain, session->info.end.monotonic),
				error);
}

static int session_pass(struct session *session, bool last, struct error *error)
{
	int64_t start = clock_now(), limit;
	int result = session_read(session, last, error);
	uint64_t events = session->events;

	session_pace(session, start - session->pass_at);
	session->pass_at = start;
	if (last)
		session->info.end = clock_pair_now();
	session->broken = result;
	if (result || !session->recording)
		return result;

	if (!last && start < session->flush_at && !session->memory_status.backlog_since &&
	    !event_chain_is_full(&session->chain))
		return 0;

	limit = session_limit(session);
	result = last ? session_drain(session, error) :
			session_merge_failure(session, event_chain_flush(&session->chain, limit),
					      error);
	if (last)
		live_settle(&session->live);
	if (session->events != events)
		session->active_at = start;
	result = result ?: session_advance(session, limit, error);
	session->flush_at = start + MIN(session_lag(session), USUAL_LAG) - LAG_SLACK;
	return result;
}

static void session_note_unfound(struct session *session)
{
	if (!session->attachments.router.route)
		return;
	follower_list_unfound(&session->attachments.follower, session->extent.unfound,
			      sizeof(session->extent.unfound));
	archive_set_unfound(&session->archive, session->extent.unfound);
}

/*
 * Record how many cores the traced processes may use. By the time that a process has stages, its
 * affinity and its cgroup have been set.
 */
static void session_note_cores(struct session *session)
{
	pid_t pids[MAX(TARGET_MAX_PIDS, SAMPLE_MAX_PROCESSES)];
	size_t count = 0;

	if (!session->recording)
		return;
	if (session->sources.memory)
		count = memory_source_pids(session->sources.memory, pids, ARRAY_SIZE(pids));
	count = count ?: attachments_list(&session->attachments, pids);
	if (!count || pids[count - 1] == session->cores_noted_for)
		return;
	session->cores_noted_for = pids[count - 1];
	session->extent.millicores = cores_allowed(pids, count) ?: session->extent.millicores;
	archive_set_cores(&session->archive, session->extent.millicores);
	if (session->live.profile)
		profile_set_cores(session->live.profile, session->extent.millicores);
}

int session_work(struct session *session, struct error *error)
{
	int result = session_pass(session, false, error);

	session_note_unfound(session);
	session_note_cores(session);
	/* session_finish() has the archive's message. */
	return result ?: !archive_advance(&session->archive, session->released);
}

int session_step(struct session *session, struct error *error)
{
	int result = 0;

	session_wait(session);
	target_update(&session->target);
	session_take_request(session);
	if (clock_now() >= MIN(session->end_at, session->target.stop_at))
		return 0;
	if (!session->recording && clock_now() >= session->begin_at)
		result = session_begin(session, error);
	result = result ?: session_work(session, error);
	if (result <= 0)
		return result;
	return session->settings->follow.count ||
	       !target_is_over(&session->target, session->memory_status.regions_alive);
}

/*
 * A crash of the command triggers a flight dump, though it breaks no rule. A user who sets triggers
 * wants the seconds before a crash too.
 */
static void session_note_crash(struct session *session)
{
	const struct target *target = &session->target;
	char reason[64];

	if (!session->settings->live.rules.count || target->interrupts || target->status <= 128)
		return;
	snprintf(reason, sizeof(reason), "the command ended with status %d", target->status);
	archive_trigger(&session->archive, target->exited_at, reason, true);
}

int session_finish(struct session *session, struct error *error)
{
	int result = session->recording ? 0 : session_begin(session, error), closed;
	struct error ignored;

	if (!result && !session->broken)
		result = session_pass(session, true, error);
	if (session->broken)
		archive_abandon(&session->archive);
	live_settle(&session->live);
	session_note_crash(session);
	session_close_sources(session);
	closed = archive_finish(&session->archive,
				result || session->broken ? clock_pair_now() : session->info.end,
				result ? &ignored : error);
	return result ?: closed;
}

struct session_totals session_totals(const struct session *session)
{
	struct session_totals totals = { 0 };
	const struct session *each;

	for_each_session(each, session) {
		const struct archive *archive = &each->archive;

		totals.events += each->events;
		totals.lost_events += each->lost_events;
		for (int cause = 0; cause < GAP_CAUSE_COUNT; cause++)
			totals.lost_for[cause] += each->lost_for[cause];
		totals.blind_time += each->blind_time;
		totals.invalid_events += each->memory_status.invalid_events;
		totals.lost_to_slow_disk += archive->stalled;
		totals.lost_to_full_disk += archive->status.lost;
		totals.triggers += archive->triggers;
		totals.files += archive->status.files;
		totals.disk_is_full |= !!archive->status.trouble;
	}
	return totals;
}

void session_limit_lag(struct session *session, int64_t lag)
{
	session->lag = MIN(session->lag, lag);
}

void session_wake_on(struct session *session, int fd)
{
	assert(session->waker_count < ARRAY_SIZE(session->wakers));
	session->wakers[session->waker_count++] = fd;
}

void session_close(struct session *session)
{
	struct error ignored;

	session_close_sources(session);
	archive_finish(&session->archive, clock_pair_now(), &ignored);
	event_chain_close(&session->chain);
	live_close(&session->live);
	names_release(&session->names);
	target_close(&session->target);
}
