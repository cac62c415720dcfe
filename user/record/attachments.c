// SPDX-License-Identifier: MIT
#include "record/attachments.h"

#include <poll.h>
#include <string.h>
#include <unistd.h>

#include <uapi/gst_record.h>

#include "base/proc.h"
#include "base/util.h"
#include "model/clock.h"
#include "source/bpf/gst_probes.h"
#include "source/elf/mapping.h"

/* How often to check which processes have exited. That takes a system call for each. */
#define EXITS_PERIOD (400 * NS_PER_MS)
/* The least time between two searches for new processes. Passes are far more frequent in a flood of
 * events. */
#define SCAN_PERIOD (15 * NS_PER_MS)
#define WALK_ROUNDS 8

#if WITH_BPF
static void attachments_see_thread(void *context, pid_t pid, uint32_t thread, int64_t time)
{
	struct attachments *set = context;

	for (size_t i = 0; i < set->count; i++)
		if (set->list[i].pid == pid && set->list[i].probes)
			gst_probes_note_thread(set->list[i].probes, thread, time);
}
#endif

/*
 * Put uprobes on the GStreamer of a process. If that fails and the process also uses the library,
 * the failure is only a note, so that the library's stages are still recorded.
 */
static int attachment_open_probes(struct attachments *set, struct attachment *attachment,
				  int64_t since, struct error *error)
{
#if WITH_BPF
	const struct session_settings *settings = set->settings;
	struct source *source;
	int result;

	/*
	 * A process that is going to load the plugin gets no probes, or every frame would count
	 * twice.
	 */
	if (since && process_wants_plugin(attachment->pid))
		return 0;
	result = gst_probes_open(&source, attachment->pid, settings->buffer, set->sources->budget,
				 settings->bpf.rate, process_wants_plugin, settings->note, error);
	if (result && memory_source_count(set->sources->memory, attachment->pid)) {
		settings->note(error->text);
		return 0;
	}
	result = result ?: sources_add(set->sources, source, error);
	if (result)
		return result;
	attachment->probes = source;
	memory_source_tell_of_threads(set->sources->memory, attachments_see_thread, set);
	attachment->unprobed_since = gst_probes_attached(source) ? since : clock_now();
#endif
	return 0;
}

/* Once probes have been attached late, mark a gap for the frames that they missed. */
static void attachment_check_probes(struct attachments *set, struct attachment *attachment,
				    int64_t now)
{
#if WITH_BPF
	if (!attachment->unprobed_since || !gst_probes_attached(attachment->probes))
		return;
	if (set->recording_since)
		memory_source_miss(set->sources->memory,
				   MAX(attachment->unprobed_since, now - NS_PER_S));
	attachment->unprobed_since = 0;
#endif
}

/* The process is added to the set even if this fails, so that it is not tried again and again. */
static int attachment_add(struct attachments *set, pid_t pid, struct attachment **added,
			  struct error *error)
{
	struct attachment *attachment = *added = &set->list[set->count++];

	*attachment = (struct attachment){ .pid = pid, .fd = proc_watch(pid) };
	if (attachment->fd >= 0)
		return 0;
	return error_set(error, -errno, "cannot watch process %d: %s", pid, strerror(errno));
}

static bool attachment_has_exited(const struct attachment *attachment)
{
	return attachment->fd < 0 || poll(&(struct pollfd){ attachment->fd, POLLIN, 0 }, 1, 0) > 0;
}

/*
 * Read the last records of a process that has exited, and tell the interpreter of the exit, since
 * its pipelines may still have been playing.
 */
static int attachment_drain(struct attachment *attachment, const struct event_sink *sink,
			    struct error *error)
{
	struct event exit = { .time = clock_now(),
			      .stream = attachment->pid,
			      .kind = GST_RECORD_EXIT };
	int result = attachment->probes ?
			     attachment->probes->read(attachment->probes, sink, true, error) :
			     0;

	return result ?: sink->write(sink->context, &exit, 1) ? error_no_memory(error) : 0;
}

/* The last attachment in the list moves into its place. */
static void attachment_remove(struct attachments *set, struct attachment *attachment)
{
#if WITH_BPF
	set->sources->found |= attachment->probes && gst_probes_attached(attachment->probes);
#endif
	if (attachment->probes)
		sources_remove(set->sources, attachment->probes);
	if (attachment->fd >= 0)
		close(attachment->fd);
	*attachment = set->list[--set->count];
}

static bool attachments_have(const struct attachments *set, pid_t pid)
{
	for (size_t i = 0; i < set->count; i++)
		if (set->list[i].pid == pid)
			return true;
	return false;
}

bool attachments_include(const struct attachments *set, pid_t pid)
{
	return attachments_have(set, pid) || memory_source_count(set->sources->memory, pid);
}

static bool attachments_have_room(struct attachments *set, int64_t since)
{
	struct error note;

	if (set->count < TARGET_MAX_PIDS)
		return true;
	error_set(&note, 0, "recording only %d processes%s", TARGET_MAX_PIDS,
		  set->settings->follow.count ? "; give --follow a narrower name" : "");
	if (!set->over_limit) {
		set->settings->note(note.text);
		memory_source_miss(set->sources->memory, since);
	}
	set->over_limit = true;
	return false;
}

/*
 * Given the @result of attaching to a new process, say whether it is being recorded. A failure
 * makes a note and a gap, unless the process has simply exited.
 */
static bool attachment_check_result(struct attachments *set, const struct attachment *attachment,
				    int64_t since, int result, const struct error *error)
{
	if (result == -ESRCH || (attachment->fd >= 0 && attachment_has_exited(attachment)))
		return false;
	if (result) {
		set->settings->note(error->text);
		memory_source_miss(set->sources->memory, since);
	}
	return !result;
}

static void follow_process(void *context, pid_t pid, uid_t user, const char *name)
{
	struct attachments *set = context;
	struct process process;
	struct attachment *attachment;
	struct error error;
	int64_t since;
	int result;

	if (attachments_have(set, pid) || !process_find(&process, pid))
		return;
	since = process.started;
	if (!set->follower.searches && since < set->recording_since)
		since = 0;
	set = set->router.route(set->router.context, &process, user, since);
	if (!set || attachments_have(set, pid) || !attachments_have_room(set, since))
		return;
	result = attachment_add(set, pid, &attachment, &error) ?:
			 memory_source_watch(set->sources->memory, pid, since, &error);
	result = result ?: attachment_open_probes(set, attachment, since, &error);
	if (result != -EACCES && result != -EBUSY && !attachment_has_exited(attachment))
		bpf_source_add(set->sources->bpf, pid, since);
	if (!attachment_check_result(set, attachment, since, result, &error))
		return;
	error_set(&error, 0, "following %s, process %d%s%s", name, pid,
		  *set->settings->user ? " of user " : "", set->settings->user);
	set->settings->note(error.text);
}

/* Whether @pid has loaded GStreamer or FFmpeg, and only new probes would trace that. */
static bool child_needs_probes(const struct attachments *set, pid_t pid, bool *ffmpeg)
{
#if WITH_BPF
	const struct session_settings *settings = set->settings;
	struct mapping library;

	/* The caller has read the environment already, but an exec hides it for a moment. */
	if (!mapping_find(pid, "libgstreamer-*1.0.so*", &library))
		return !process_wants_plugin(pid);
	/* With a command or --probe, the source for eBPF follows children by itself. */
	*ffmpeg = !settings->command && !settings->bpf.probes.count &&
		  !mapping_find(pid, "libavcodec*.so*", &library);
#endif
	return *ffmpeg;
}

/*
 * Whether we may not inspect a child, in which case this marks a gap. A child that has handed its
 * region over is recorded, whichever user it runs as.
 */
static bool child_is_out_of_reach(struct attachments *set, const struct process *process)
{
	struct error note;

	if (clock_now() - process->started < DESCENDANT_SHORT_LIFE ||
	    memory_source_count(set->sources->memory, process->pid) ||
	    !process_is_inaccessible(process->pid))
		return false;
	error_set(
		&note, 0,
		"cannot look into process %d, which runs as another user or with privileges; if it handles frames, run stagetrace with sudo",
		process->pid);
	if (!set->told_of_inaccessible_child)
		set->settings->note(note.text);
	set->told_of_inaccessible_child = true;
	memory_source_miss(set->sources->memory, process->started);
	return true;
}

static bool child_look(void *context, struct child *child)
{
	struct attachments *set = context;
	pid_t pid = child->process.pid;
	struct attachment *attachment;
	bool ffmpeg = false;
	struct error error;
	int result;

	if (!set->recording_since)
		return false;
	if (child_is_out_of_reach(set, &child->process))
		return true;
	/* The usual case: it has our environment, which is cheaper to read than its mappings. */
	child->needs_exec = set->settings->command && process_wants_plugin(pid);
	if (child->needs_exec || !child_needs_probes(set, pid, &ffmpeg))
		return false;
	memory_source_note_attached(set->sources->memory, pid);
	if (!attachments_have_room(set, child->looked_at))
		return true;
	result = attachment_add(set, pid, &attachment, &error);
	if (!result && ffmpeg)
		bpf_source_add(set->sources->bpf, pid, child->looked_at);
	else if (!result)
		result = attachment_open_probes(set, attachment, child->looked_at, &error);
	attachment_check_result(set, attachment, child->looked_at, result, &error);
	return true;
}

static int child_add(struct attachments *set, const struct process *process)
{
	return descendants_add(&set->descendants, process) ?:
		       memory_source_watch_child(set->sources->memory, process->pid,
						 process->started);
}

/*
 * Whether children of @pid are to be traced. The recorder itself counts, because it adopts the
 * command's orphans.
 */
static bool is_ours(const struct attachments *set, pid_t pid)
{
	return (set->settings->command && pid == getpid()) ||
	       descendants_have(&set->descendants, pid) || attachments_include(set, pid);
}

static void attachments_see_new_process(void *context, const struct process *process)
{
	struct attachments *set = context;

	if (set->settings->follow.count) {
		if (set->recording_since && !attachments_have(set, process->pid))
			follower_examine(&set->follower, process->pid);
	} else if (!descendants_have(&set->descendants, process->pid) &&
		   (is_ours(set, process->parent) ||
		    memory_source_count(set->sources->memory, process->pid))) {
		if (child_add(set, process))
			memory_source_miss(set->sources->memory, process->started);
	}
}

int attachments_open(struct attachments *set, struct error *error)
{
	const struct session_settings *settings = set->settings;
	int result = settings_have_process(settings) ? new_processes_open(&set->new_processes) : 0;
	struct attachment *attachment;

	if (result)
		return error_set(error, result, "cannot read /proc/loadavg: %s", strerror(-result));
	set->follower = (struct follower){ .list = &settings->follow,
					   .found = follow_process,
					   .context = set };
	for (size_t i = 0; !result && i < settings->pids.count; i++) {
		pid_t pid = settings->pids.pids[i];

		result = attachment_add(set, pid, &attachment, error) ?:
				 memory_source_watch(set->sources->memory, pid, 0, error);
		result = result ?: attachment_open_probes(set, attachment, 0, error);
		attachment->is_target = true;
		if (result)
			break;
		memory_source_watch_descendants(set->sources->memory, pid);
		memory_source_note_attached(set->sources->memory, pid);
	}
	return result;
}

int attachments_add_command(struct attachments *set, pid_t command, struct error *error)
{
	struct process process;

	if (process_find(&process, command) && child_add(set, &process))
		return error_no_memory(error);
	return 0;
}

int attachments_update(struct attachments *set, const struct event_sink *sink, struct error *error)
{
	int64_t now = clock_now();
	struct memory_status status;
	int result = 0;

	if (!settings_have_process(set->settings))
		return 0;
	for (size_t i = set->count; !result && i--;) {
		struct attachment *attachment = &set->list[i];

		attachment_check_probes(set, attachment, now);
		if (attachment->is_target || now < set->exits_due ||
		    !attachment_has_exited(attachment))
			continue;
		result = attachment_drain(attachment, sink, error);
		attachment_remove(set, attachment);
	}
	if (now >= set->exits_due)
		set->exits_due = now + EXITS_PERIOD;
	if (set->settings->follow.count && !set->router.route)
		return result;
	if (set->settings->follow.count && set->recording_since && now >= set->follower.due)
		follower_search(&set->follower, now);
	status = memory_source_status(set->sources->memory);
	/* On a busy machine, looking at every new process would be most of the recorder's work. */
	if (set->new_processes.scanned_at >= status.forks_settled_at)
		new_processes_skip(&set->new_processes);
	else if (now >= set->new_processes.scanned_at + SCAN_PERIOD &&
		 new_processes_scan(&set->new_processes, now, attachments_see_new_process, set) &&
		 !result)
		result = error_no_memory(error);
	descendants_look(&set->descendants, now, MAX(status.settled_at, set->recording_since),
			 status.forks_settled_at, child_look, set);
	return result;
}

size_t attachments_list(const struct attachments *set, pid_t pids[TARGET_MAX_PIDS])
{
	size_t count = 0;

	for (size_t i = 0; i < set->count; i++)
		if (!attachment_has_exited(&set->list[i]))
			pids[count++] = set->list[i].pid;
	return count;
}

/*
 * A process may fork just before it is visited. So search for new ones after each round of visits,
 * until there are none, or for a few rounds if the program never stops forking.
 */
void attachments_walk(void *context, void (*visit)(void *visitor, pid_t pid), void *visitor)
{
	struct attachments *set = context;
	const struct descendants *descendants = &set->descendants;
	size_t next = 0;

	for (size_t i = 0; i < set->count; i++)
		if (!descendants_have(descendants, set->list[i].pid) &&
		    !attachment_has_exited(&set->list[i]))
			visit(visitor, set->list[i].pid);
	for (int round = 0; !set->settings->follow.count && round < WALK_ROUNDS &&
			    (!round || next < descendants->count);
	     round++) {
		for (; next < descendants->count; next++)
			if (descendant_is_alive(&descendants->children[next]))
				visit(visitor, descendants->children[next].process.pid);
		new_processes_scan(&set->new_processes, clock_now(), attachments_see_new_process,
				   set);
	}
}

void attachments_close(struct attachments *set)
{
	while (set->count)
		attachment_remove(set, set->list);
	follower_release(&set->follower);
	new_processes_close(&set->new_processes);
	descendants_release(&set->descendants);
}
