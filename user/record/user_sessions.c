// SPDX-License-Identifier: MIT
#include "record/user_sessions.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/util.h"
#include "model/clock.h"
#include "record/account.h"
#include "store/id_map.h"

#define BATCH_SIZE 256

struct user_session {
	struct user_sessions *owner;
	uid_t user;
	bool running;
	uint64_t polled; /* a hash of the descriptors that were last added to the epoll set */
	struct session_settings settings;
	struct session session;
	struct id_map id_map; /* into the primary session's names, if it hands its events on */
};

struct user_sessions {
	struct source base; /* its descriptor is an epoll set of those of all their sources */
	struct session *primary;
	uid_t own_user;
	struct user_session *list[USER_SESSIONS_MAX];
	size_t count;
	bool over_limit;
	int disk_failure;
	struct error disk_error;
};

static bool keeps_own_store(const struct session_settings *settings)
{
	return settings->endless && !settings->live.window;
}

static int user_session_forward(void *context, const struct event *events, size_t count)
{
	struct user_session *user = context;
	struct event batch[BATCH_SIZE];
	int result = id_map_follow(&user->id_map);

	for (const struct event *end = events + count; !result && events < end;) {
		size_t kept = 0;

		for (; events < end && kept < BATCH_SIZE; events++) {
			batch[kept] = *events;
			kept += id_map_apply(&user->id_map, &batch[kept]);
		}
		result = session_store(user->owner->primary, batch, kept);
	}
	return result;
}

/*
 * The settings of a user's session. Devices and samplers belong to the whole board, so they stay
 * with the primary session.
 */
static void settings_derive(struct session_settings *settings,
			    const struct session_settings *primary, uid_t user)
{
	*settings = *primary;
	account_name(settings->user, user);
	settings->devices = NULL;
	settings->bpf.v4l2 = settings->bpf.fences = false;
	settings->delay = settings->duration = 0;
	if (!keeps_own_store(primary)) {
		settings->endless = false;
		settings->archive = (struct archive_settings){ 0 };
		settings->live = (struct live_settings){ 0 };
	}
	/* A flight dump is read by itself, though, so it needs its own samples. */
	if (!settings->archive.flight)
		settings->samples = (struct sample_choice){ 0 };
	settings->samples.hz[SAMPLER_DEVICE] = 0;
}

/*
 * Update each session's share of the memory budget, and link the sessions into a list behind the
 * primary one.
 */
static void sessions_arrange(struct user_sessions *sessions)
{
	struct session *last = sessions->primary;

	last->budget.other_users = sessions->count;
	for (size_t i = 0; i < sessions->count; i++) {
		struct session *session = &sessions->list[i]->session;

		session->budget.other_users = sessions->count;
		last = last->next = session;
	}
	last->next = NULL;
}

/*
 * @number becomes the origin of its events, which tells its threads and losses from those of other
 * users.
 */
static int user_session_start(struct user_session *user, uint8_t number, struct error *error)
{
	struct session *primary = user->owner->primary, *session = &user->session;
	struct error ignored;
	int result;

	settings_derive(&user->settings, primary->settings, user->user);
	result = session_open(session, &user->settings, error);
	if (!keeps_own_store(primary->settings)) {
		user->id_map = (struct id_map){ .from = &session->names,
						.to = &primary->names,
						.label = user->settings.user,
						.origin = number };
		session->forward = (struct event_sink){ user_session_forward, user };
	}
	if (!result && user->settings.archive.limit)
		result = archive_open_series(&session->archive, &primary->archive,
					     user->settings.user, error);
	result = result ?: session_start(session, error);
	user->running = !result;
	/* The directory may be closed before this session is. */
	if (result)
		archive_finish(&session->archive, clock_pair_now(), &ignored);
	sessions_arrange(user->owner);
	return result;
}

static void user_session_release(struct user_session *user)
{
	session_close(&user->session);
	id_map_release(&user->id_map);
	user->id_map = (struct id_map){ 0 };
}

static void user_session_finish(struct user_session *user)
{
	struct user_sessions *sessions = user->owner;
	struct session *session = &user->session;
	struct error error;
	int result;

	if (!user->running)
		return;
	user->running = false;
	result = session_finish(session, &error);
	sessions->primary->sources.found |= session->sources.found;
	/*
	 * Only a failure of the disk ends the whole recording. Any other was caused by the user's
	 * programs, and has been reported.
	 */
	if (result && !session->failure && !session->broken && !sessions->disk_failure) {
		sessions->disk_failure = result;
		sessions->disk_error = error;
	}
}

static void user_session_give_up(struct user_session *user, const struct error *cause)
{
	struct error note;

	error_set(&note, 0, "no longer recording the programs of user %s: %s", user->settings.user,
		  cause->text);
	user->settings.note(note.text);
	user_session_finish(user);
	memory_source_miss(user->owner->primary->sources.memory, user->owner->primary->pass_at);
}

static struct user_session *sessions_add(struct user_sessions *sessions, uid_t uid, int64_t since)
{
	struct user_session *user = NULL;

	if (sessions->count < USER_SESSIONS_MAX)
		user = calloc(1, sizeof(*user));
	if (user) {
		user->owner = sessions;
		user->user = uid;
		return sessions->list[sessions->count++] = user;
	}
	if (!sessions->over_limit) {
		sessions->primary->settings->note(
			"too many users run a program of that name; give --follow NAME@USER");
		memory_source_miss(sessions->primary->sources.memory, since);
	}
	sessions->over_limit = true;
	return NULL;
}

/*
 * Find or create the session of @uid, and give its attachments. A session that has failed is
 * started again.
 */
static struct attachments *sessions_get(struct user_sessions *sessions, uid_t uid, int64_t since)
{
	struct user_session *user;
	struct error error;
	size_t index = 0;

	while (index < sessions->count && sessions->list[index]->user != uid)
		index++;
	if (index == sessions->count)
		user = sessions_add(sessions, uid, since);
	else if (!(user = sessions->list[index])->running)
		user_session_release(user);
	if (user && !user->running && user_session_start(user, index + 1, &error))
		user_session_give_up(user, &error);
	return user && user->running ? &user->session.attachments : NULL;
}

static struct attachments *sessions_holder(struct user_sessions *sessions, pid_t pid)
{
	if (attachments_include(&sessions->primary->attachments, pid))
		return &sessions->primary->attachments;
	for (size_t i = 0; i < sessions->count; i++)
		if (sessions->list[i]->running &&
		    attachments_include(&sessions->list[i]->session.attachments, pid))
			return &sessions->list[i]->session.attachments;
	return NULL;
}

/*
 * A process that changes its user stays in its session, and a forked child goes to its parent's
 * session.
 */
static struct attachments *sessions_route(void *context, const struct process *process, uid_t uid,
					  int64_t since)
{
	struct user_sessions *sessions = context;
	const struct follow_list *follow = &sessions->primary->settings->follow;
	struct attachments *holder = sessions_holder(sessions, process->pid) ?:
					     sessions_holder(sessions, process->parent);

	if (holder)
		return holder;
	/*
	 * A process that we may not inspect goes to the primary session too, which reports the
	 * problem.
	 */
	if (!uid || uid == sessions->own_user || uid == follow_list_first_user(follow) ||
	    process_is_inaccessible(process->pid))
		return &sessions->primary->attachments;
	return sessions_get(sessions, uid, since);
}

/*
 * Add the descriptors of the session's sources to the epoll set. They are edge-triggered, because
 * one can stay readable while its source is unable to read it, and would then wake us without end.
 */
static void user_session_poll(struct user_session *user)
{
	const struct sources *sources = &user->session.sources;
	uint64_t hash = 0;

	for (size_t i = 0; i < sources->count; i++)
		hash = hash * 1000003 + (uintptr_t)sources->list[i] + sources->list[i]->fd;
	for (size_t i = 0; hash != user->polled && i < sources->count; i++)
		epoll_ctl(user->owner->base.fd, EPOLL_CTL_ADD, sources->list[i]->fd,
			  &(struct epoll_event){ .events = EPOLLIN | EPOLLET });
	user->polled = hash;
}

static int sessions_read(struct source *source, const struct event_sink *sink, bool last,
			 struct error *error)
{
	struct user_sessions *sessions = container_of(source, struct user_sessions, base);
	struct session *primary = sessions->primary;
	struct epoll_event ready[64];

	if (sessions->count)
		epoll_wait(source->fd, ready, ARRAY_SIZE(ready), 0);
	primary->longest_period = 0;
	for (size_t i = 0; i < sessions->count; i++) {
		struct user_session *user = sessions->list[i];
		int result = user->running && !last ? session_work(&user->session, error) : 0;

		if (result < 0)
			user_session_give_up(user, error);
		else if (!result)
			user_session_finish(user);
		if (!user->running)
			continue;
		user_session_poll(user);
		primary->longest_period =
			MIN(primary->longest_period ?: INT64_MAX, user->session.period);
	}
	if (sessions->disk_failure)
		*error = sessions->disk_error;
	return sessions->disk_failure;
}

/* The sessions' totals are still needed, so user_sessions_free() frees them later. */
static void sessions_close(struct source *source)
{
	struct user_sessions *sessions = container_of(source, struct user_sessions, base);

	for (size_t i = 0; i < sessions->count; i++)
		user_session_finish(sessions->list[i]);
}

int user_sessions_open(struct user_sessions **opened, struct session *primary, struct error *error)
{
	struct user_sessions *sessions = *opened = calloc(1, sizeof(*sessions));

	if (!sessions)
		return error_no_memory(error);
	sessions->base =
		(struct source){ sessions_read, sessions_close, epoll_create1(EPOLL_CLOEXEC) };
	if (sessions->base.fd < 0)
		return error_set(error, -errno, "cannot make an epoll set: %s", strerror(errno));
	sessions->primary = primary;
	sessions->own_user = getuid();
	primary->attachments.router = (struct attachment_router){ sessions_route, sessions };
	return sources_add(&primary->sources, &sessions->base, error);
}

void user_sessions_free(struct user_sessions *sessions)
{
	if (!sessions)
		return;
	for (size_t i = 0; i < sessions->count; i++) {
		user_session_release(sessions->list[i]);
		free(sessions->list[i]);
	}
	if (sessions->base.fd >= 0)
		close(sessions->base.fd);
	free(sessions);
}
