// SPDX-License-Identifier: MIT
#include "record/sources.h"

#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <uapi/gst_record.h>

#include "base/array.h"
#include "model/clock.h"
#include "source/bpf/gst_probes.h"
#include "source/module/module_source.h"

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
static int member_open_probes(struct session *session, struct member *member, struct error *error)
{
#if WITH_BPF
	const struct session_settings *settings = session->settings;
	struct source *source;
	int result = gst_probes_open(&source, member->pid, settings->buffer, settings->bpf.rate,
				     settings->note, error);

	if (result && memory_source_count(session->memory, member->pid)) {
		settings->note(error->text);
		return 0;
	}
	result = result ?: session_add_source(session, source, error);
	if (result)
		return result;
	member->probes = source;
#endif
	return 0;
}

/* After a failure too it is a member, so that a follower does not try it again and again. */
static int member_add(struct session *session, pid_t pid, struct error *error)
{
	struct member *member = &session->members[session->member_count++];

	*member = (struct member){ .pid = pid, .fd = (int)syscall(SYS_pidfd_open, pid, 0) };
	return memory_source_watch(session->memory, pid, false, error) ?:
		       member_open_probes(session, member, error);
}

static bool member_has_exited(const struct member *member)
{
	return member->fd < 0 || poll(&(struct pollfd){ member->fd, POLLIN, 0 }, 1, 0) > 0;
}

/* It has exited, perhaps with its pipelines still playing. */
static int member_drain(struct member *member, const struct event_sink *sink, struct error *error)
{
	struct event exit = { .time = clock_now(), .stream = member->pid, .kind = GST_RECORD_EXIT };
	int result = member->probes ? member->probes->read(member->probes, sink, true, error) : 0;

	return result ?: sink->write(sink->context, &exit, 1) ? error_no_memory(error) : 0;
}

/* The last member takes its place. */
static void member_remove(struct session *session, struct member *member)
{
	size_t kept = 0;

	for (size_t i = 0; i < session->source_count; i++)
		if (session->sources[i] != member->probes)
			session->sources[kept++] = session->sources[i];
	session->source_count = kept;
#if WITH_BPF
	session->found |= member->probes && gst_probes_attached(member->probes);
#endif
	if (member->probes)
		member->probes->close(member->probes);
	if (member->fd >= 0)
		close(member->fd);
	*member = session->members[--session->member_count];
}

static void follow_process(void *context, pid_t pid, const char *name)
{
	struct session *session = context;
	note_handler *note = session->settings->note;
	struct error error;
	int result;

	for (size_t i = 0; i < session->member_count; i++)
		if (session->members[i].pid == pid)
			return;
	if (session->member_count == TARGET_MAX_PIDS) {
		error_set(&error, 0, "following only %d processes; give --follow a narrower name",
			  TARGET_MAX_PIDS);
		if (!session->crowded)
			note(error.text);
		session->crowded = true;
		return;
	}
	result = member_add(session, pid, &error);
	if (member_has_exited(&session->members[session->member_count - 1]))
		return;
	if (result != -EACCES && result != -EBUSY)
		bpf_source_add(session->bpf, pid);
	if (!result)
		error_set(&error, 0, "following %s, process %d", name, pid);
	note(error.text);
}

int sources_follow(struct session *session, const struct event_sink *sink, struct error *error)
{
	int64_t now = clock_now();
	int result = 0;

	if (!session->settings->follow.count || now < session->follower.due)
		return 0;
	for (size_t i = session->member_count; !result && i--;) {
		struct member *member = &session->members[i];

		if (!member_has_exited(member))
			continue;
		result = member_drain(member, sink, error);
		member_remove(session, member);
	}
	follower_search(&session->follower, now);
	return result;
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

size_t session_list_processes(void *context, pid_t pids[SAMPLE_MAX_PROCESSES])
{
	const struct session *session = context;
	size_t found, count = 0;

	if (!session->memory)
		return 0;
	found = memory_source_pids(session->memory, pids, SAMPLE_MAX_PROCESSES);
	for (size_t i = 0; i < found; i++)
		count = pid_add(pids, count, pids[i]);
	if (session->target.running)
		count = pid_add(pids, count, session->target.command);
	for (size_t i = 0; i < session->member_count; i++)
		if (!member_has_exited(&session->members[i]))
			count = pid_add(pids, count, session->members[i].pid);
	return count;
}

static int sources_open_samplers(struct session *session, struct error *error)
{
	const struct session_settings *settings = session->settings;
	struct process_lister lister = { settings_have_process(settings) ? session_list_processes :
									   NULL,
					 session };
	struct source *source;

	return sample_source_open(&source, &session->names, &settings->samples, lister, settings->note, error) ?:
		       session_add_source(session, source, error);
}

static int sources_open_devices(struct session *session, struct error *error)
{
	const struct session_settings *settings = session->settings;
	struct source *source;
	int result =
		module_source_open(&source, &session->names, settings->devices ?: "all",
				   settings->buffer, settings->samples.hz[SAMPLER_DEVICE], error);

	if (result && !settings->devices) {
		struct error cause = *error;
		bool named = settings->samples.named[SAMPLER_DEVICE];

		error_set(error, result, "%s device: %s", named ? "cannot sample" : "not sampling",
			  cause.text);
		if (!named)
			settings->note(error->text);
		return named ? result : 0;
	}
	result = result ?: session_add_source(session, source, error);
	if (!result)
		session->module = source;
	return result;
}

static int sources_open_bpf(struct session *session, struct error *error)
{
	const struct session_settings *settings = session->settings;
	const struct bpf_settings bpf = { .options = &settings->bpf,
					  .names = &session->names,
					  .command =
						  settings->command ? settings->command[0] : NULL,
					  .pids = settings->pids.pids,
					  .pid_count = settings->pids.count,
					  .buffer = settings->buffer,
					  .alone = !settings_have_process(settings) &&
						   !settings->devices && !settings->samples.any,
					  .note = settings->note,
					  .excuse = &session->excuse };
	int result = bpf_source_open(&session->bpf, &bpf, error);

	return result || !session->bpf ? result : session_add_source(session, session->bpf, error);
}

int sources_open(struct session *session, struct error *error)
{
	const struct session_settings *settings = session->settings;
	int result = memory_source_open(&session->memory, &session->names, settings->buffer,
					settings->note, error);

	if (!result)
		result = session_add_source(session, memory_source_base(session->memory), error);
	if (!result && settings->cycles)
		memory_source_want_cycles(session->memory);
	if (!result)
		memory_source_choose(session->memory, settings->phases, settings->follow.count);
	if (!result && (settings->devices || settings->samples.hz[SAMPLER_DEVICE]))
		result = sources_open_devices(session, error);
	if (!result && settings->samples.any)
		result = sources_open_samplers(session, error);
	for (size_t i = 0; !result && i < settings->pids.count; i++)
		result = member_add(session, settings->pids.pids[i], error);
	session->follower = (struct follower){ .list = &settings->follow,
					       .found = follow_process,
					       .context = session };
	return result ?: sources_open_bpf(session, error);
}

int sources_start(struct session *session, struct error *error)
{
	int result = session->module ? module_source_start(session->module, error) : 0;

	result = result ?: memory_source_start(session->memory, error);
	return result ?: bpf_source_start(session->bpf, session->target.command, error);
}

void sources_close(struct session *session)
{
	session->found |= session->memory_status.regions_seen ||
			  (session->bpf && bpf_source_found(session->bpf));
	if (session->module)
		session->device_losses = module_source_device_losses(session->module);
	while (session->member_count)
		member_remove(session, session->members);
	while (session->source_count) {
		struct source *source = session->sources[--session->source_count];

		source->close(source);
	}
	follower_release(&session->follower);
	session->memory = NULL;
	session->module = session->bpf = NULL;
}
