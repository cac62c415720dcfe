// SPDX-License-Identifier: MIT
#include "cli/progress.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "analysis/analysis.h"
#include "analysis/what_if/what_if.h"
#include "base/text.h"
#include "base/units.h"
#include "base/util.h"
#include "cli/cli.h"
#include "formats/report/report.h"
#include "record/environment.h"
#include "source/waits/task.h"

#define REDRAW_PERIOD (500 * NS_PER_MS)
#define ERASE_LINE "\033[K"

static bool drawn, told_why_empty;

void progress_clear(void)
{
	if (drawn)
		fputs(ERASE_LINE, stderr);
	fflush(stderr);
	drawn = false;
}

void progress_note(const char *text)
{
	progress_clear();
	cli_note("%s", text);
}

/* The cursor is left at the start, so that the command's own next line replaces this one. */
static void status_draw(const struct session *session)
{
	struct session_totals totals = session_totals(session);

	if (tcgetpgrp(STDERR_FILENO) != getpgrp() || !strcmp(getenv("TERM") ?: "", "dumb"))
		return;
	if (session->recording)
		fprintf(stderr, CLI_PREFIX "recording for %s: %s events, %s lost" ERASE_LINE "\r",
			units_time((double)(session->pass_at - session->info.start.monotonic)).text,
			units_count(totals.events).text, units_count(totals.lost_events).text);
	else
		fprintf(stderr, CLI_PREFIX "starting in %s" ERASE_LINE "\r",
			units_time((double)(session->begin_at - session->pass_at)).text);
	fflush(stderr);
	drawn = true;
}

void progress_announce(const struct session *session, const char *path)
{
	const struct session_settings *settings = session->settings;

	for (size_t i = 0; i < settings->live.rules.count; i++)
		if (settings->live.rules.rules[i].limit >= settings->archive.flight)
			cli_note(
				"a dump for '%s' will lack what came before; make --flight-recorder longer than the rule's time",
				settings->live.rules.rules[i].text);
	if (settings->archive.flight)
		cli_note("keeping the last %s in memory; 'kill -USR1 %d' writes it into %s",
			 units_time((double)settings->archive.flight).text, getpid(), path);
	else if (!settings->command && !settings->live.window)
		cli_note("recording%s%s; Ctrl-C stops", path ? " to " : "", path ?: "");
}

void progress_update(struct session *session)
{
	const struct target *target = &session->target;
	static bool told_of_orphans;
	static int64_t redraw_at;

	if (!told_of_orphans && !target->running && !target->pids_alive && !target->interrupts &&
	    !session->settings->follow.count && session->memory_status.regions_alive &&
	    session->pass_at - target->exited_at > NS_PER_S) {
		progress_note("still recording the processes that were left behind; Ctrl-C stops");
		told_of_orphans = true;
	}
	if (!told_why_empty && *session->sources.ffmpeg_error.text &&
	    !session_totals(session).events && !session->memory_status.regions_seen &&
	    session->pass_at - session->info.start.monotonic > 2 * NS_PER_S) {
		progress_note(session->sources.ffmpeg_error.text);
		told_why_empty = true;
	}
	if (session->pass_at >= redraw_at) {
		if (redraw_at)
			status_draw(session);
		redraw_at = session->pass_at + REDRAW_PERIOD;
	}
}

static void explain_empty_recording(const struct session *session)
{
	const struct session_settings *settings = session->settings;
	char plugin[PATH_MAX];

	if (told_why_empty)
		return;
	if (session->info.start.monotonic < session->begin_at)
		cli_note(
			"nothing was recorded: it ended before the delay did; try a shorter --delay");
	else if (session->memory_status.missed && !session->sources.found &&
		 (!settings->command || environment_find_plugin(plugin)))
		cli_note("nothing was recorded: a process was out of reach, for the reason above");
	else if (session->sources.found && !(settings->phases & PHASE_EXECUTE))
		cli_note(
			"nothing was recorded: no stage has the flag STAGETRACE_LOAD; leave out --phase");
	else if (settings->follow.count && !session->sources.found)
		cli_note(
			"nothing was recorded: no process of that name had anything to trace; 'pgrep -a NAME' lists them");
	else if (settings->devices && !session->sources.found)
		cli_note(
			"nothing was recorded: no device ran a job%s; 'stagetrace doctor' lists them",
			settings->command || settings->pids.count ?
				", and no process used GStreamer or libstagetrace" :
				"");
	else if (*session->sources.ffmpeg_error.text && !session->memory_status.regions_seen)
		cli_note("nothing was recorded: %s", session->sources.ffmpeg_error.text);
	else if (settings->bpf.probes.count || settings->bpf.probes.kernel_count ||
		 settings->bpf.probes.python_count || (!settings->command && !settings->pids.count))
		cli_note("nothing was recorded");
	else if (session->sources.found)
		cli_note(
			"nothing was recorded: tracing was loaded, but no frame passed meanwhile; "
			"check that the pipeline plays, that FFmpeg decodes or encodes, or that stagetrace_begin() is reached");
	else if (!settings->command)
		cli_note(
			"nothing was recorded: no such process uses GStreamer, FFmpeg or libstagetrace; "
			"if a child does the work, give its id, which 'pgrep -aP %d' shows",
			settings->pids.pids[0]);
	else if (!environment_find_plugin(plugin))
		cli_note("nothing was recorded: '%s' does not use libstagetrace, and the GStreamer "
			 "plugin %s is missing; build with GSTREAMER=1 and run 'make install'",
			 settings->command[0], plugin);
	else
		cli_note(
			"nothing was recorded: '%s' used neither GStreamer nor libstagetrace nor FFmpeg; if it "
			"runs them under sudo, in a container or as a service, use 'record -p PID'%s",
			settings->command[0],
			geteuid() ? "; a static FFmpeg is seen only by root" : "");
}

static void profile_print(const struct session *session, bool streams)
{
	struct summary summary = { 0 };
	struct report report = {
		.summary = &summary,
		.info = &session->extent,
		.duration = MAX(session->info.end.monotonic, session->extent.end.monotonic) -
			    session->extent.start.monotonic,
		.streams = streams,
		.colour = text_wants_colour(stderr),
	};
	struct what_if_input input = { .profile = session->live.profile };
	struct error error;

	if (analysis_summarize(session->live.profile, &summary) ||
	    what_if_answer(&input, &summary, &error))
		cli_note("out of memory for the closing profile");
	else
		report_text(stderr, &report);
	summary_release(&summary);
}

void progress_tell_disk_losses(const struct session *session)
{
	struct session_totals totals = session_totals(session);

	if (totals.lost_to_slow_disk)
		cli_note("the disk was too slow: the dump lacks %s of these events",
			 units_count(totals.lost_to_slow_disk).text);
	if (totals.lost_to_full_disk)
		cli_note("there was no room for %s of these events, which the dump lacks",
			 units_count(totals.lost_to_full_disk).text);
}

static bool rule_has_matched(const struct session *session, size_t rule)
{
	const struct session *each;

	for_each_session(each, session)
		if (each->live.trigger.matched[rule])
			return true;
	return false;
}

static void tell_of_files(const struct session *session, const char *path)
{
	const struct session_settings *settings = session->settings;
	struct session_totals totals = session_totals(session);
	uint64_t files = totals.files;

	for (size_t i = 0; i < settings->live.rules.count; i++)
		if (!rule_has_matched(session, i))
			cli_note("--trigger '%s' matched no stage; check the name",
				 settings->live.rules.rules[i].text);
	if (settings->archive.flight && !totals.triggers)
		cli_note("nothing triggered the flight recorder, so it wrote no dump");
	else if (settings->archive.limit)
		cli_note("wrote %s %s%s into %s", units_count(files).text,
			 settings->archive.flight ? "dump" : "slice", files == 1 ? "" : "s", path);
	else if (path)
		cli_note("wrote %s", path);
}

/*
 * Whether there is anything to report. A pipeline that never starts has no frames, but its report
 * still says where it is stuck.
 */
static bool has_report(const struct session *session)
{
	const struct profile *profile = session->live.profile;

	return session->events || session->lost_events || session->has_gauges ||
	       (profile && profile_lineage(profile)->sites.count);
}

static void tell_of_python_probes(const struct session *session)
{
	python_probes_report_missing(&session->sources.python_probes,
				     &session->settings->bpf.probes, progress_note);
}

/* A larger buffer only puts off the loss if the recorder gets too little of a CPU. */
static void tell_of_cpu_wait(void)
{
	struct task self = { .pid = getpid(), .id = getpid(), .fd = -1 };

	if (task_update(&self) && self.cpu_wait > self.cpu)
		cli_note("the recorder ran for %s, and waited %s for a CPU; %s",
			 units_time((double)self.cpu).text, units_time((double)self.cpu_wait).text,
			 getpriority(PRIO_PROCESS, 0) < 0 ?
				 "keep a core free for it" :
				 "it takes a higher priority if root starts it, without nice");
	task_close(&self);
}

void progress_conclude(const struct session *session, const char *path, bool report, bool streams)
{
	struct session_totals totals = session_totals(session);
	uint64_t invalid = totals.invalid_events;
	bool overflowed = totals.lost_for[GAP_BUFFER] > invalid + session->sources.device_losses;
	const struct session *each;

	if (!totals.events && !totals.lost_events && !has_report(session)) {
		tell_of_python_probes(session);
		explain_empty_recording(session);
		return;
	}
	for_each_session(each, session) {
		if (!report || !each->live.profile || !has_report(each))
			continue;
		if (each != session)
			cli_note("the programs of user %s:", each->settings->user);
		profile_print(each, streams);
	}
	tell_of_python_probes(session);
	if (invalid)
		cli_note("%s of the lost events had no valid stage, or were spans with impossible "
			 "times; check the program's calls",
			 units_count(invalid).text);
	if (session->settings->cycles && !session->has_cycles)
		cli_note(
			"no cycles were counted: only libstagetrace's begins and ends have them, and "
			"the program needs CAP_PERFMON or kernel.perf_event_paranoid at 2 or less");
	if (session->sources.device_losses)
		cli_note(
			"%s of the lost events were lost in a device: its trace buffer overflowed, "
			"or held entries that could not be placed",
			units_count(session->sources.device_losses).text);
	if (totals.lost_for[GAP_LIMIT])
		cli_note(
			"%s of the lost events were past a limit of the recorder's, such as that on stages",
			units_count(totals.lost_for[GAP_LIMIT]).text);
	if (totals.lost_for[GAP_UNREADABLE])
		cli_note(
			"%s of the lost events were calls whose key or return a probe could not see",
			units_count(totals.lost_for[GAP_UNREADABLE]).text);
	if (totals.lost_for[GAP_BEHIND])
		cli_note("the recorder fell behind its probes");
	if (totals.lost_for[GAP_BEHIND] || overflowed)
		tell_of_cpu_wait();
	if (overflowed)
		cli_note("a buffer overflowed; try a --buffer larger than %s%s",
			 units_size(session->settings->buffer).text,
			 session->budget.ring_was_cut ? ", and a larger --memory-limit" : "");
	progress_tell_disk_losses(session);
	tell_of_files(session, path);
}
