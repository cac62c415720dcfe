// SPDX-License-Identifier: MIT
#include "cli/metrics.h"

#include <stdlib.h>

#include "base/memstream.h"
#include "formats/prometheus.h"
#include "model/clock.h"
#include "record/user_sessions.h"

static char *metrics_render(void *context)
{
	struct session *session = context, *each;
	struct user_meter meters[1 + USER_SESSIONS_MAX];
	pid_t pids[SAMPLE_MAX_PROCESSES];
	struct session_totals totals = session_totals(session);
	struct tracer_figures tracer = {
		.now = clock_now(),
		.events = totals.events,
		.lost_to_buffers = totals.lost_for[GAP_BUFFER] + totals.lost_for[GAP_BEHIND],
		.lost_to_limits = totals.lost_for[GAP_LIMIT],
		.lost_unreadable = totals.lost_for[GAP_UNREADABLE],
		.blind_time = totals.blind_time,
		.lost_to_slow_disk = totals.lost_to_slow_disk,
		.lost_to_full_disk = totals.lost_to_full_disk,
		.triggers = totals.triggers,
		.files = totals.files,
		.processes = session_list_processes(session, pids),
		.disk_is_full = totals.disk_is_full,
	};
	char *text = NULL;
	size_t size, count = 0;
	FILE *out = session->live.profile ? memstream_open(&text, &size) : NULL;
	bool failed;

	if (!out)
		return NULL;
	for_each_session(each, session) {
		if (!each->live.profile)
			continue;
		live_refresh_findings(&each->live, false);
		meter_refresh(&each->live.meter, each->live.profile);
		meters[count++] = (struct user_meter){ &each->live.meter, each->settings->user,
						       each->live.profile, &each->live.findings };
	}
	failed = prometheus_print(out, meters, count, &tracer) || ferror(out);
	if (fclose(out) || failed) {
		free(text);
		return NULL;
	}
	return text;
}

int metrics_listen(struct metrics *metrics, struct error *error)
{
	int result;

	if (!metrics->settings->listen)
		return 0;
	result = metrics_http_open(&metrics->http, metrics->settings->listen, metrics_render,
				   metrics->session, error);
	if (!result)
		session_wake_on(metrics->session, metrics_http_fd(metrics->http));
	return result;
}

int metrics_open_file(struct metrics *metrics, bool force, struct error *error)
{
	const char *path = metrics->settings->file;

	if (!path)
		return 0;
	session_limit_lag(metrics->session, metrics->settings->interval / 4);
	return metrics_file_open(&metrics->file, path, force, error);
}

void metrics_update(struct metrics *metrics)
{
	struct session *session = metrics->session;
	struct error error;
	bool failing;

	if (metrics->http)
		metrics_http_serve(metrics->http);
	if (!metrics->file || session->pass_at < metrics->file_due)
		return;
	metrics->file_due = session->pass_at + metrics->settings->interval;
	failing = metrics_file_status(metrics->file, &error);
	if (failing && !metrics->file_failing)
		session->settings->note(error.text);
	metrics->file_failing = failing;
	metrics_file_replace(metrics->file, metrics_render(session));
}

void metrics_close(struct metrics *metrics)
{
	struct session *each;
	struct error error;

	metrics_http_close(metrics->http);
	if (metrics->file && metrics->session->recording) {
		for_each_session(each, metrics->session)
			live_refresh_findings(&each->live, true);
		metrics_file_replace(metrics->file, metrics_render(metrics->session));
	}
	if (metrics_file_close(metrics->file, &error) && !metrics->file_failing)
		metrics->session->settings->note(error.text);
	metrics->http = NULL;
	metrics->file = NULL;
}
