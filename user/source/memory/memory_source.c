// SPDX-License-Identifier: MIT
#include "source/memory/memory_source.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/proc.h"
#include "base/util.h"
#include "sdk/counter.h"
#include "source/memory/backlog.h"
#include "source/memory/region_finder.h"
#include "source/memory/region_reader.h"
#include "source/memory/short_lived.h"
#include "source/memory/watch.h"

#define MAX_NOTES 10
#define NOTES_PERIOD (600 * NS_PER_S)
/* Programs must not take the descriptors that a new slice or the socket needs. */
#define SPARE_DESCRIPTORS 6
#define TRIM_CHUNKS 64
/*
 * The sleep between passes is chosen so that about this many chunks fill. A longer one would only
 * take more memory.
 */
#define PATIENT_CHUNKS 768U
/*
 * For each event, the merge may need the event itself, the space of an earlier one that is not yet
 * compacted, and at worst a run.
 */
#define MERGE_BYTES_PER_EVENT (3 * sizeof(struct event))

struct memory_source {
	struct source base;
	struct region_context context;
	const struct memory_budget *budget; /* or NULL for no limit */
	struct listener listener;
	int poll_fd; /* ends a long sleep: has the listener, @short_lived and the alarms */
	struct region_reader *readers;
	struct watches watches;
	struct short_lived short_lived;
	int64_t started_at; /* or zero */
	bool closing;
	bool missed;
	int64_t missed_since; /* the start of a gap that is yet to be reported, or zero */
	size_t regions_seen;
	double fill;
	struct python_probes *python_probes; /* or NULL */
	note_handler *note;
	unsigned int note_count;
	int64_t notes_since;
	char variable[96];
};

static __attribute__((format(printf, 2, 3))) void memory_note(struct memory_source *memory,
							      const char *format, ...)
{
	struct error note;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(note.text, sizeof(note.text), format, arguments);
	va_end(arguments);
	if (memory->context.now - memory->notes_since > NOTES_PERIOD) {
		memory->notes_since = memory->context.now;
		memory->note_count = 0;
	}
	if (memory->note_count < MAX_NOTES)
		memory->note(note.text);
	else if (memory->note_count == MAX_NOTES)
		memory->note("there is more of such trouble, which is not shown");
	memory->note_count += memory->note_count <= MAX_NOTES;
}

static const char *failure_text(int code)
{
	switch (-code) {
	case EACCES:
		return "permission denied; run stagetrace with sudo, or start the program with 'stagetrace record --'";
	case EPERM:
		return "it has closed the library's descriptor; run stagetrace with sudo, or start the program with 'stagetrace record --'";
	case EBUSY:
		return "another stagetrace is recording it; stop that one first";
	case EPROTO:
		return "its libstagetrace is of another version; use the stagetrace that came with it";
	case EAGAIN:
	case EBADMSG:
		return "it has overwritten its trace memory; look for a stray write in the program";
	case EFBIG:
		return "its file size limit leaves no room for trace memory; raise 'ulimit -f' above 9 MiB";
	case EMFILE:
		return "too many open files; raise 'ulimit -n'";
	default:
		return strerror(-code);
	}
}

static bool memory_knows(void *context, ino_t inode)
{
	const struct memory_source *memory = context;

	for (const struct region_reader *reader = memory->readers; reader; reader = reader->next)
		if (reader->inode == inode)
			return true;
	return false;
}

void memory_source_miss(struct memory_source *memory, int64_t since)
{
	since = MAX(since, 1);
	memory->missed = true;
	memory->missed_since = memory->missed_since ? MIN(memory->missed_since, since) : since;
}

static void memory_refuse(struct memory_source *memory, pid_t pid, int code)
{
	memory_note(memory, "cannot record process %d: %s", pid, failure_text(code));
	memory_source_miss(memory, memory->context.previous);
}

static int memory_add(struct memory_source *memory, pid_t pid, int fd)
{
	struct region_reader *reader;
	struct stat status;
	int result;

	/*
	 * Check for seals first: only a memfd is safe to fstat(), which could hang on another file
	 * system.
	 */
	if (fcntl(fd, F_GET_SEALS) >= 0 && !fstat(fd, &status) &&
	    memory_knows(memory, status.st_ino))
		return 0;
	/* A new descriptor gets the lowest free number, so a high one means that few are left. */
	if (fd >= sysconf(_SC_OPEN_MAX) - SPARE_DESCRIPTORS)
		return -EMFILE;
	result = region_reader_open(&reader, &memory->context, fd, pid);
	if (result)
		return result;
	reader->next = memory->readers;
	memory->readers = reader;
	memory->regions_seen++;
	short_lived_note_found(&memory->short_lived, pid, false);
	if (load_relaxed(&reader->region->kept_missed))
		memory_note(memory, "process %d has kept only its first %d load-phase calls", pid,
			    REGION_KEPT);
	if (memory->started_at)
		return region_reader_start(reader);
	region_reader_stop(reader);
	return 0;
}

static int memory_take_handed(void *context, pid_t pid, int fd)
{
	struct memory_source *memory = context;
	int result = fd < 0 ? fd : memory_add(memory, pid, fd);

	if (result)
		memory_refuse(memory, pid, result);
	return 0;
}

static int memory_take_found(void *context, pid_t pid, int fd)
{
	int result = memory_add(context, pid, fd);

	return result == -EAGAIN ? 0 : result;
}

/*
 * A child's region is left alone if it names another recorder, which launched it and may not have
 * locked it yet.
 */
static int memory_take_child(void *context, pid_t pid, int fd)
{
	const struct memory_source *memory = context;
	struct contact contact;

	if (pread(fd, &contact, sizeof(contact), offsetof(struct region, contact)) !=
		    sizeof(contact) ||
	    (contact.address && contact.token != memory->context.contact.token))
		return 0;
	return memory_take_found(context, pid, fd);
}

size_t memory_source_count(const struct memory_source *memory, pid_t pid)
{
	size_t count = 0;

	for (const struct region_reader *reader = memory->readers; reader; reader = reader->next)
		count += reader->pid == pid;
	return count;
}

size_t memory_source_pids(const struct memory_source *memory, pid_t *pids, size_t room)
{
	size_t count = 0;

	for (const struct region_reader *reader = memory->readers; reader && count < room;
	     reader = reader->next)
		pids[count++] = reader->pid;
	return count;
}

/*
 * Whether the program cannot have had an event before we opened its gate. That holds if it opened
 * the gate itself, or still has no stage, which the library needs for any event. The GStreamer
 * plugin needs no stage.
 */
static bool reader_is_in_time(const struct region_reader *reader)
{
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	return reader->adopted ||
	       (!load_relaxed(&reader->region->stage_count) && !finder_sees_plugin(reader->pid));
}

static void memory_report_lateness(struct memory_source *memory, const struct watch *watch)
{
	memory_source_miss(memory, watch->since);
	if (!memory->closing)
		memory_note(memory,
			    "recording process %d from now on; its earlier events are not counted",
			    watch->pid);
}

static int region_is_there(void *context, pid_t pid, int fd)
{
	return 1;
}

/*
 * A new process may close its descriptors as it starts. Listing its mappings can take a
 * millisecond, so a child is spared that if we would have been told of a region.
 */
static bool mappings_need_search(const struct memory_source *memory, const struct watch *watch)
{
	return watch_is_new(watch) && !memory_source_count(memory, watch->pid) &&
	       (!watch->is_child || watch->may_have_mapped ||
		!short_lived_tells_all(&memory->short_lived));
}

/* Search a process for regions. */
static int memory_search(struct memory_source *memory, struct watch *watch)
{
	listener_handler *take = watch->is_child ? memory_take_child : memory_take_found;
	const struct region_reader *known = memory->readers;
	int64_t start = clock_now();
	pid_t pid = watch->pid;
	int result = finder_search_fds(pid, take, memory);

	if (!result && mappings_need_search(memory, watch))
		result = finder_search_maps(pid, memory_knows, take, memory);
	/* It may be making its region just now, or have handed it over. */
	if (result == -EPERM && (finder_search_fds(pid, region_is_there, NULL) == 1 ||
				 (!listener_read(&memory->listener, memory_take_handed, memory) &&
				  memory_source_count(memory, pid))))
		result = 0;
	for (const struct region_reader *reader = memory->readers; reader != known;
	     reader = reader->next)
		if (memory->started_at && watch->since && !reader_is_in_time(reader))
			memory_report_lateness(memory, watch);
	watch_postpone(watch, start);
	return result;
}

int memory_source_watch(struct memory_source *memory, pid_t pid, int64_t since, struct error *error)
{
	struct watch *watch = watches_add(&memory->watches, pid, false, since);
	int result = watch ? memory_search(memory, watch) : -ENOMEM;

	if (!result)
		return 0;
	return error_set(error, result, "cannot record process %d: %s", pid, failure_text(result));
}

int memory_source_watch_child(struct memory_source *memory, pid_t pid, int64_t since)
{
	return watches_add(&memory->watches, pid, true, since) ? 0 : -ENOMEM;
}

/* A child that has handed one region over will do so with any other. */
static bool watch_is_needed(const struct memory_source *memory, const struct watch *watch)
{
	for (const struct region_reader *reader = memory->readers; reader; reader = reader->next)
		if (watch->is_child && reader->pid == watch->pid && reader->adopted)
			return false;
	return true;
}

static void memory_search_due(struct memory_source *memory, int64_t now)
{
	int64_t settled_at = short_lived_settled_at(&memory->short_lived);

	for (size_t i = 0; i < memory->watches.count; i++) {
		struct watch *watch = &memory->watches.list[i];
		int result = 0;

		if (!watch->pid || !watch_is_due(watch, now, settled_at))
			continue;
		if (watch_is_needed(memory, watch))
			result = memory_search(memory, watch);
		else
			watch_postpone(watch, now);
		/* A process that is exiting, or is in an exec, denies access for a moment. */
		if (!result || result == -EACCES)
			continue;
		if (result != -ENOENT && result != -ESRCH)
			memory_refuse(memory, watch->pid, result);
		watch->pid = 0;
	}
}

void memory_source_watch_descendants(struct memory_source *memory, pid_t pid)
{
	short_lived_watch(&memory->short_lived, pid);
}

void memory_source_note_attached(struct memory_source *memory, pid_t pid)
{
	short_lived_note_found(&memory->short_lived, pid, true);
}

static void memory_report_crowd(struct memory_source *memory)
{
	if (!memory->started_at)
		return;
	memory_note(
		memory,
		"so many processes started while the recorder was held up that some may be missing");
	memory_source_miss(memory, memory->context.previous);
}

static bool process_has_ended(pid_t pid)
{
	struct proc_stat stat;

	/* One that is exiting has given up its memory already. */
	return !proc_stat_read(&stat, pid) || !stat.resident_pages;
}

/*
 * Report processes that mapped a region but ended before we found it. This runs after the scan,
 * while the readers of exited programs still exist. A process without a reader gets one more pass,
 * in which it may hand its region over or be searched.
 */
static void memory_check_short_lived(struct memory_source *memory, bool last)
{
	struct short_lived *short_lived = &memory->short_lived;
	size_t earlier = short_lived->count, kept = 0;

	short_lived_read(short_lived);
	if (short_lived->tree.lost_since)
		watches_hurry(&memory->watches);
	if (short_lived->tree.lost_since && short_lived->lives.lost_since)
		memory_report_crowd(memory);
	for (size_t i = 0; i < short_lived->count; i++) {
		struct short_lived_process seen = short_lived->list[i];

		if (!memory->started_at || seen.time < memory->started_at ||
		    (!seen.lacked_plugin && memory_source_count(memory, seen.pid)))
			continue;
		if (i >= earlier && !last) {
			if (!watches_renew(&memory->watches, seen.pid, seen.time) &&
			    watches_add(&memory->watches, seen.pid, true, seen.time))
				watches_renew(&memory->watches, seen.pid, seen.time);
			short_lived->list[kept++] = seen;
		} else if (process_has_ended(seen.pid)) {
			memory_note(
				memory,
				"process %d ended before it was found; its events are not counted",
				seen.pid);
			memory_source_miss(memory, seen.time);
		}
	}
	short_lived->count = kept;
}

static void memory_remove(struct memory_source *memory, struct region_reader **link)
{
	struct region_reader *reader = *link;

	watches_renew(&memory->watches, reader->pid, memory->context.previous);
	*link = reader->next;
	region_reader_close(reader);
}

/* Report a pending gap. It waits until the recording has begun, and never starts before that. */
static int memory_report_miss(struct memory_source *memory, const struct event_sink *sink)
{
	struct event gap = { .kind = EVENT_GAP,
			     .time = MAX(memory->missed_since, memory->started_at),
			     .until = memory->context.now,
			     .domain = DOMAIN_UNSEEN };

	if (!memory->missed_since || !memory->started_at)
		return 0;
	memory->missed_since = 0;
	return sink->write(sink->context, &gap, 1);
}

static size_t memory_share(const struct memory_source *memory, enum budget_part part)
{
	return memory->budget ? memory_budget_share(memory->budget, part) : SIZE_MAX;
}

/*
 * Checking walks all regions, so do it only after the last one, or after one that has touched many
 * chunks.
 */
static void memory_trim(struct memory_source *memory, const struct region_reader *reader,
			uint64_t touched_before)
{
	if (!reader->next || reader->pool.touched > touched_before + TRIM_CHUNKS)
		backlog_trim_mapped(memory->readers, memory_share(memory, BUDGET_MAPPED));
}

static int memory_scan(struct memory_source *memory)
{
	int result = 0;

	for (struct region_reader *reader = memory->readers; !result && reader;
	     reader = reader->next) {
		uint64_t touched = reader->pool.touched;

		result = region_reader_scan(reader);
		memory_trim(memory, reader, touched);
	}
	return result;
}

static void memory_report_refusals(struct memory_source *memory, struct region_reader *reader)
{
	char runtime[REGION_NAME_SIZE], version[REGION_NAME_SIZE];

	for (size_t i = 0; i < reader->refusal_count; i++)
		if (handles_peek_stage(&reader->handles, reader->refusals[i], runtime, version))
			memory_note(memory,
				    "process %d has %.64s %.64s, which this version does not know, "
				    "and leaves untraced",
				    reader->pid, runtime, version);
	reader->refusal_count = 0;
}

static int memory_drain_one(struct memory_source *memory, struct region_reader *reader,
			    const struct event_sink *sink)
{
	bool was_sound = reader->state != REGION_SET_ASIDE;
	int result = region_reader_drain(reader, sink);

	memory_report_refusals(memory, reader);
	if (memory->python_probes && was_sound)
		python_probes_read(memory->python_probes, reader->region, &reader->stages_seen);
	if (was_sound && reader->state == REGION_SET_ASIDE)
		memory_note(memory, "no longer recording process %d: %s", reader->pid,
			    failure_text(-EBADMSG));
	if (!result && reader->gone && memory->closing)
		result = region_reader_close_streams(reader, sink);
	memory->fill = MAX(memory->fill, (double)reader->returned / MAX(reader->pool.limit, 1));
	return result;
}

static int memory_drain(struct memory_source *memory, const struct event_sink *sink)
{
	struct region_context *context = &memory->context;
	uint64_t invalid = context->invalid;
	int result = 0;

	memory->fill = 0;
	for (struct region_reader **link = &memory->readers; !result && *link;) {
		result = memory_drain_one(memory, *link, sink);
		if ((*link)->gone)
			memory_remove(memory, link);
		else
			link = &(*link)->next;
	}
	if (!result && context->invalid != invalid)
		result = region_context_gap(context, sink, context->now, context->now,
					    context->invalid - invalid);
	result = result ?: memory_report_miss(memory, sink);
	return result ?: region_context_flush(context, sink);
}

static void memory_sample_clock(struct memory_source *memory)
{
	/*
	 * During a backlog, passes come in quick succession, and their clock samples would push out
	 * the older ones that the unread records still need.
	 */
	if (memory->context.horizon)
		clock_map_thin(&memory->context.clock, NS_PER_S);
	if (memory->context.contact.counter)
		clock_map_add(&memory->context.clock, clock_counter_sample());
	memory->context.now = clock_now();
}

static int memory_listen(struct memory_source *memory, bool last)
{
	struct listener *listener = &memory->listener;
	int result;

	if (last)
		listener_shut(listener);
	result = listener_read(listener, memory_take_handed, memory);
	/*
	 * Connections that we cannot accept stay in the queue and would wake us without end, so
	 * stop polling it.
	 */
	memory->base.fd = listener->failure ? -1 : listener->fd;
	if (listener->failure && last) {
		memory_note(memory, "some processes were not recorded: %s",
			    failure_text(listener->failure));
		memory_source_miss(memory, 0);
	}
	if (listener->overflowed)
		memory_report_crowd(memory);
	return result;
}

/* A long sleep is safe only if each new process and each flood of events would end it. */
static int64_t memory_prepare_sleep(struct memory_source *memory, int64_t elapsed)
{
	int64_t patience = short_lived_patience(&memory->short_lived);
	uint64_t returned = 0;

	if (memory->base.fd < 0 || memory->listener.pending_count || memory->context.horizon)
		return 0;
	for (const struct region_reader *reader = memory->readers; reader; reader = reader->next)
		returned += reader->returned;
	patience = MIN(patience, source_patience(elapsed, returned, PATIENT_CHUNKS));
	if (patience <= SOURCE_USUAL_PERIOD)
		return 0;
	for (struct region_reader *reader = memory->readers; reader; reader = reader->next)
		if (!alarm_set(&reader->alarm, &reader->pool,
			       MIN(reader->pool.limit / 4, 2 * PATIENT_CHUNKS), memory->poll_fd))
			return 0;
	memory->base.fd = memory->poll_fd;
	return patience;
}

static int memory_read(struct source *source, const struct event_sink *sink, bool last,
		       struct error *error)
{
	struct memory_source *memory = container_of(source, struct memory_source, base);
	int64_t start = clock_now();
	struct epoll_event ready[64];
	struct region_reader *reader;
	int result;

	if (source->fd == memory->poll_fd)
		epoll_wait(memory->poll_fd, ready, ARRAY_SIZE(ready), 0);
	result = memory_listen(memory, last);
	if (!last)
		memory_search_due(memory, start);
	for (reader = memory->readers; last && reader; reader = reader->next)
		region_reader_stop(reader);
	result = result ?: memory_scan(memory);
	memory_check_short_lived(memory, last);
	memory_sample_clock(memory);
	backlog_plan(&memory->context, memory->readers,
		     memory_share(memory, BUDGET_MERGE) / MERGE_BYTES_PER_EVENT,
		     memory_share(memory, BUDGET_MAPPED));
	result = result ?: memory_drain(memory, sink);
	source->patience =
		last ? 0 : memory_prepare_sleep(memory, start - memory->context.previous);
	memory->context.previous = start;
	return result ? error_set(error, result, "cannot read events: %s", strerror(-result)) : 0;
}

int memory_source_start(struct memory_source *memory, struct error *error)
{
	listener_read(&memory->listener, memory_take_handed, memory);
	memory->started_at = memory->context.previous = clock_now();
	for (struct region_reader *reader = memory->readers; reader; reader = reader->next)
		if (region_reader_start(reader))
			return error_no_memory(error);
	return 0;
}

static void memory_close(struct source *source)
{
	struct memory_source *memory = container_of(source, struct memory_source, base);

	listener_close(&memory->listener);
	while (memory->readers)
		memory_remove(memory, &memory->readers);
	watches_release(&memory->watches);
	short_lived_release(&memory->short_lived);
	if (memory->poll_fd >= 0)
		close(memory->poll_fd);
	free(memory);
}

static bool counter_is_wanted(void)
{
	const char *choice = getenv("STAGETRACE_CLOCK") ?: "";

	if (!strcmp(choice, "monotonic"))
		return false;
	return !strcmp(choice, "counter") ? counter_is_readable() : clock_counter_is_steady();
}

static void memory_name_contact(struct memory_source *memory)
{
	const struct contact *contact = &memory->context.contact;

	snprintf(memory->variable, sizeof(memory->variable), CONTACT_VARIABLE "=" CONTACT_FORMAT,
		 contact->address, contact->token, contact->user, contact->chunk_limit,
		 contact->counter, contact->cycles);
}

void memory_source_set_python_probes(struct memory_source *memory, struct python_probes *probes)
{
	memory->python_probes = probes;
}

/*
 * The library's fast path cannot read cycles. It is only used with the CPU's counter as the clock,
 * so that is turned off.
 */
void memory_source_want_cycles(struct memory_source *memory)
{
	memory->context.contact.cycles = 1;
	memory->context.contact.counter = 0;
	memory_name_contact(memory);
}

void memory_source_choose(struct memory_source *memory, unsigned int phases, bool closing)
{
	memory->context.space.unwanted = ~phases;
	memory->closing = closing;
}

int memory_source_open(struct memory_source **opened, struct names *names, int64_t buffer,
		       note_handler *note, struct error *error)
{
	struct memory_source *memory = calloc(1, sizeof(*memory));
	struct contact *contact;
	int result;

	if (!memory)
		return error_no_memory(error);
	contact = &memory->context.contact;
	contact->chunk_limit = buffer / sizeof(struct chunk);
	contact->counter = counter_is_wanted() ? COUNTER_TYPE : 0;
	result = listener_open(&memory->listener, contact);
	memory->base = (struct source){ memory_read, memory_close, memory->listener.fd };
	memory->short_lived.tree.poll_fd = memory->poll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (!result &&
	    (memory->poll_fd < 0 || epoll_ctl(memory->poll_fd, EPOLL_CTL_ADD, memory->listener.fd,
					      &(struct epoll_event){ .events = EPOLLIN })))
		result = -errno;
	if (result) {
		memory_close(&memory->base);
		return error_set(error, result, "cannot make a socket for traced programs: %s",
				 strerror(-result));
	}
	memory_name_contact(memory);
	memory->context.space.names = names;
	names->stream_limit = HANDLES_MAX_STREAMS;
	memory->note = note;
	memory_sample_clock(memory);
	memory->context.previous = memory->context.now;
	*opened = memory;
	return 0;
}

void memory_source_tell_of_threads(struct memory_source *memory,
				   void (*tell)(void *context, pid_t pid, uint32_t thread,
						int64_t time),
				   void *context)
{
	memory->context.tell_of_thread = tell;
	memory->context.tell_context = context;
}

void memory_source_set_budget(struct memory_source *memory, const struct memory_budget *budget)
{
	memory->budget = budget;
}

struct source *memory_source_base(struct memory_source *memory)
{
	return &memory->base;
}

const char *memory_source_variable(const struct memory_source *memory)
{
	return memory->variable;
}

void memory_source_mark_streams(const struct memory_source *memory, struct stream_set *used)
{
	for (const struct region_reader *reader = memory->readers; reader; reader = reader->next)
		handles_mark_streams(&reader->handles, used);
}

struct memory_status memory_source_status(const struct memory_source *memory)
{
	struct memory_status status = { .regions_seen = memory->regions_seen,
					.fill = memory->fill,
					.backlog_since = memory->context.horizon,
					.missed = memory->missed,
					.forks_settled_at =
						short_lived_forks_settled_at(&memory->short_lived),
					.settled_at = short_lived_settled_at(&memory->short_lived),
					.invalid_events = memory->context.invalid };

	for (const struct region_reader *reader = memory->readers; reader; reader = reader->next)
		status.regions_alive++;
	return status;
}
