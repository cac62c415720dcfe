// SPDX-License-Identifier: MIT
/*
 * Puts uprobes on FFmpeg in each traced process that turns out to use it, unless the preloaded
 * hooks already see its calls. No eBPF program is loaded until there is such a process, and a
 * failure never ends the recording.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/units.h"
#include "base/util.h"
#include "interpret/ffmpeg/piece.h"
#include "model/clock.h"
#include "source/bpf/family.h"
#include "source/bpf/ffmpeg_build.h"
#include "source/bpf/ffmpeg_callers.h"
#include "source/bpf/ffmpeg_hooks.h"
#include "source/bpf/links.h"
#include "source/bpf/locate.h"
#include "source/elf/mapping.h"
#include "source/elf/symbols.h"
#include "uapi/ffmpeg_layout.h"
#include "uapi/preload.h"

#define RING_SIZE (2 << 20)
#define MAX_PLAIN_PROGRAMS 4096
#define MAX_OPENED 4096
/*
 * If the probes come later than this, the process may have opened an input and closed it again
 * unseen.
 */
#define LONGEST_START NS_PER_S
/*
 * A process with this plugin is not probed, since GStreamer's stages already show its use of
 * FFmpeg.
 */
#define GSTREAMER_PLUGIN "libgstlibav.so"
/* This helper loads every plugin but runs none, so it is not probed either. */
#define GSTREAMER_SCANNER "gst-plugin-scanner"

IMAGE_DEFINE(ffmpeg);

/* Python's wheels put a hash into the name. */
static const char *const patterns[LIBRARY_COUNT] = { "libavcodec*.so*", "libavformat*.so*",
						     "libavfilter*.so*", "libavutil*.so*" };

/* A process that has FFmpeg, or GStreamer's plugin for it. */
struct process {
	pid_t pid;
	bool ignored;
	bool hooked; /* the preloaded library sees its calls */
	bool built_in; /* FFmpeg is linked into the program, so libraries are ignored */
	int version;
	ino_t files[LIBRARY_COUNT]; /* the inodes of the files that have probes */
	int64_t mapped_at, attached_at; /* @mapped_at is zero unless the probes came later */
	struct channel channel;
	struct hooks hooks;
	struct table callers;
	struct event_queue *event_queue;
	uint8_t flags; /* for each of its records */
	uint32_t lost;
	struct table opened; /* the codecs seen to open, to tell whether the probes were late */
	bool has_codecs, has_inputs; /* it was seen to open some */
	bool told_of_copies;
	bool joined_late; /* an input or a codec may have been at work before the probes came */
};

struct ffmpeg_probes {
	struct family family;
	struct family_shared *shared;
	struct table processes;
	struct table preloaded; /* the processes seen to load the preloaded library */
	struct table plain; /* programs that have no FFmpeg of their own, by a hash of the file */
	bool told_of_shortage;
};

struct stamped_event_queue {
	struct event_queue *event_queue;
	int64_t time;
	uint32_t thread;
};

static bool piece_add(void *context, uint8_t kind, uint32_t label, struct ffmpeg_piece piece)
{
	const struct stamped_event_queue *to = context;

	event_queue_add(to->event_queue,
			ffmpeg_piece_event(kind, label, piece, to->time, to->thread));
	return true;
}

static void process_send(struct process *process, struct ffmpeg_head *head, size_t size,
			 int64_t time, uint32_t thread)
{
	head->flags |= process->flags | FFMPEG_BY_UPROBE;
	ffmpeg_pieces_send(head, size, process->pid, piece_add,
			   &(struct stamped_event_queue){ process->event_queue, time, thread });
}

static void process_watch_start(struct process *process, const struct ffmpeg_head *head)
{
	process->has_codecs |= head->function == FFMPEG_OPEN_CODEC;
	process->has_inputs |=
		head->function == FFMPEG_OPEN_INPUT || head->function == FFMPEG_PROBE;
	if (!process->mapped_at || process->opened.count == MAX_OPENED)
		return;
	if (head->function == FFMPEG_OPEN_CODEC)
		table_put(&process->opened, head->object, process);
	else if (head->function == FFMPEG_SEND_PACKET || head->function == FFMPEG_SEND_FRAME)
		process->joined_late |= !table_get(&process->opened, head->object);
	else if (head->function == FFMPEG_READ)
		process->joined_late |= !process->has_inputs && !process->has_codecs;
}

/*
 * Calls that the libraries make among themselves are left out, with exceptions. A free is always
 * wanted, because a library's own object may have been mistaken for the program's, and must be
 * forgotten.
 */
static bool record_is_wanted(struct process *process, const struct ffmpeg_stamp *stamp,
			     const struct ffmpeg_head *head)
{
	return head->function == FFMPEG_FREE || head->function == FFMPEG_KEEP_PACKET ||
	       head->function == FFMPEG_OPEN_FILE ||
	       !ffmpeg_call_is_internal(&process->callers, process->pid, process->built_in, stamp);
}

static void process_take(void *context, const void *data, size_t size)
{
	const struct ffmpeg_stamp *stamp = data;
	struct process *process = context;
	union ffmpeg_record record;

	if (size == sizeof(struct missed_return)) {
		if (hooks_take_missed(&process->hooks, data))
			channel_lose(&process->channel);
		return;
	}
	size -= sizeof(*stamp);
	memcpy(&record, stamp + 1, size);
	if (!record_is_wanted(process, stamp, &record.head))
		return;
	if (process->lost != stamp->lost)
		record.head.flags |= FFMPEG_AFTER_LOSS;
	process->lost = stamp->lost;
	process_watch_start(process, &record.head);
	process_send(process, &record.head, size, stamp->time, stamp->thread);
}

/* Have the interpreter forget the objects of this process. */
static void process_end(struct process *process, uint8_t flags)
{
	struct ffmpeg_head head = { .function = FFMPEG_EXIT, .flags = flags };

	process_send(process, &head, sizeof(head), clock_now(), process->pid);
}

static void process_detach(struct process *process)
{
	if (process->version)
		process_end(process, 0);
	hooks_release(&process->hooks);
	table_release(&process->opened);
	table_release(&process->callers);
	channel_close(&process->channel);
	memset(process->files, 0, sizeof(process->files));
	process->version = 0;
}

static void process_free(struct process *process)
{
	if (!process)
		return;
	process_detach(process);
	free(process);
}

static struct process *probes_process(struct ffmpeg_probes *probes, pid_t pid)
{
	struct process *process = table_get(&probes->processes, pid);

	if (process)
		return process;
	process = event_queue_allocate(&probes->shared->event_queue, &probes->processes, pid,
				       sizeof(*process));
	if (process) {
		process->pid = process->hooks.pid = pid;
		process->event_queue = &probes->shared->event_queue;
		process->hooks.links.group = &process->channel.links;
	}
	return process;
}

static bool version_is_known(int version)
{
	return version >= FFMPEG_OLDEST && version <= FFMPEG_NEWEST;
}

static int process_load(struct ffmpeg_probes *probes, struct process *process, int version)
{
	struct channel_settings settings = family_channel_settings(probes->shared, RING_SIZE);

	if (!version_is_known(version))
		return -EPROTO;
	settings.take = process_take;
	settings.context = process;
	process->version = version;
	return channel_open(&process->channel, &settings) ?:
		       channel_load(&process->channel, &ffmpeg_image,
				    &ffmpeg_layouts[version - FFMPEG_OLDEST],
				    sizeof(struct ffmpeg_layout), &process->hooks.object);
}

/* If @err says that the recorder has run out of something, calls go unseen from now on. */
static void probes_check_shortage(struct ffmpeg_probes *probes, int err)
{
	if (!error_is_shortage(err))
		return;
	event_queue_gap(&probes->shared->event_queue, DOMAIN_BPF, clock_now(), clock_now(), 0);
	if (!probes->told_of_shortage)
		family_note(probes->shared, "cannot probe a process for FFmpeg: %s",
			    strerror(-err));
	probes->told_of_shortage = true;
}

static void process_fail(struct ffmpeg_probes *probes, struct process *process, int version,
			 int err)
{
	struct error *ffmpeg_error = probes->shared->settings.ffmpeg_error;

	process_detach(process);
	process->ignored = true;
	probes_check_shortage(probes, err);
	if (err == -EPROTO && !version)
		error_set(
			ffmpeg_error, err,
			"cannot trace FFmpeg: nothing in the file tells its version; use --probe");
	else if (err == -EPROTO)
		error_set(
			ffmpeg_error, err,
			"cannot trace FFmpeg: its libavcodec is version %d, and only %d to %d are known; use --probe",
			version, FFMPEG_OLDEST, FFMPEG_NEWEST);
	else if (err != -ESRCH)
		error_set(ffmpeg_error, err, "cannot trace FFmpeg: %s", links_cause(err));
}

/* @since is when the process mapped the file, or zero if it has not run yet. */
static void process_attach(struct ffmpeg_probes *probes, struct process *process,
			   enum library library, const struct symbols *symbols, int version,
			   int64_t since)
{
	struct stat status;
	int err;

	/* A second copy in one process is left alone, since it may have other layouts. */
	if (process->ignored || process->files[library] ||
	    (process->hooked && version_is_known(version)) || fstat(symbols->fd, &status) ||
	    (process->version && version != process->version))
		return;
	err = process->version ? 0 : process_load(probes, process, version);
	err = err ?: ffmpeg_hooks_attach(&process->hooks, symbols, library, version);
	process->files[library] = status.st_ino;
	process->mapped_at = process->mapped_at ?: since;
	process->attached_at = clock_now();
	if (err)
		process_fail(probes, process, version, err);
	if (err == -ESRCH && since)
		family_mark_late(probes->shared, since, clock_now());
}

/* Takes over @file. */
static void process_attach_library(struct ffmpeg_probes *probes, struct process *process,
				   enum library library, int file, int64_t since)
{
	int lag = library == FILTER ? FFMPEG_FILTER_LAG : 0;
	struct symbols symbols;
	int err = symbols_open(&symbols, file);

	if (err) {
		probes_check_shortage(probes, err);
		return;
	}
	/* libavutil's one hook reads nothing, so its version does not matter. */
	if (library != UTIL || process->version)
		process_attach(probes, process, library, &symbols,
			       library == UTIL ? process->version :
						 ffmpeg_library_version(&symbols, lag),
			       since);
	symbols_close(&symbols);
}

/* @path is that of its program. */
static void process_enable(struct ffmpeg_probes *probes, struct process *process, const char *path)
{
	const char *slash = strrchr(path, '/');

	if (!process || !process->version)
		return;
	process->flags = ffmpeg_is_command(slash ? slash + 1 : path) ? FFMPEG_IN_COMMAND : 0;
	channel_enable(&process->channel);
	probes->shared->found = true;
}

/*
 * Probe FFmpeg if it is linked into the program itself. Most programs do not have it, and are
 * remembered so that each is read only once.
 */
static void probes_try_program(struct ffmpeg_probes *probes, const struct process_change *change,
			       const struct symbols *program, const char *path)
{
	struct stat status = { 0 };
	struct process *process;
	uint64_t key;
	int version;

	fstat(program->fd, &status);
	key = (status.st_ino * 1000003 + status.st_dev) * 1000003 + status.st_ctime;
	if (table_get(&probes->plain, key))
		return;
	if (symbols_find(program, "avcodec_open2") < 0) {
		if (mapping_name_fits(path, "ff*") &&
		    !symbols_dynamic(program, DT_NEEDED, patterns[CODEC]) &&
		    ffmpeg_program_version(program))
			error_set(
				probes->shared->settings.ffmpeg_error, -ENOENT,
				"cannot trace FFmpeg: it is a static build without symbols; use one that is shared or not stripped");
		if (probes->plain.count == MAX_PLAIN_PROGRAMS)
			table_release(&probes->plain);
		table_put(&probes->plain, key, probes);
		return;
	}
	process = probes_process(probes, change->pid);
	if (!process || process->files[CODEC])
		return;
	process->built_in = true;
	version = ffmpeg_program_version(program);
	for (enum library library = CODEC; library < LIBRARY_COUNT; library++)
		process_attach(probes, process, library, program, version,
			       change->kind == CHANGE_HELD ? 0 : change->time);
	process_enable(probes, process, path);
}

/* Leaves the program's path in @path, which the caller must have zeroed. */
static void probes_look_at_program(struct ffmpeg_probes *probes,
				   const struct process_change *change, char path[PATH_MAX])
{
	char link[32];
	struct symbols program;

	snprintf(link, sizeof(link), "/proc/%d/exe", change->pid);
	if (readlink(link, path, PATH_MAX - 1) < 0 ||
	    symbols_open(&program, symbols_open_file(link)))
		return;
	probes_try_program(probes, change, &program, path);
	symbols_close(&program);
}

/* A command that needs the libraries gets its probes before it runs. */
static void probes_prepare(struct ffmpeg_probes *probes, const struct process_change *change)
{
	const char *command = probes->shared->settings.command;
	struct process *process = NULL;
	struct symbols program;

	if (symbols_open(&program, locate_program(command)))
		return;
	for (enum library library = CODEC; library < LIBRARY_COUNT; library++) {
		const char *name = symbols_dynamic(&program, DT_NEEDED, patterns[library]);

		if (!name || !(process = probes_process(probes, change->pid)))
			continue;
		/*
		 * The command inherits our environment. If it does not load the preloaded library
		 * after all, its mappings will show that later.
		 */
		process->hooked = strstr(getenv("LD_PRELOAD") ?: "", PRELOAD_NAME);
		process_attach_library(probes, process, library, locate_library(name, command), 0);
	}
	if (!process)
		probes_try_program(probes, change, &program, command);
	symbols_close(&program);
	process_enable(probes, process, command);
}

static bool is_library(const char *path)
{
	for (enum library library = CODEC; library < LIBRARY_COUNT; library++)
		if (mapping_name_fits(path, patterns[library]))
			return true;
	return false;
}

static bool is_preloaded(const char *path)
{
	return mapping_name_fits(path, "*" PRELOAD_NAME "*");
}

/*
 * Whether a mapped file links FFmpeg. The preloaded hooks see only calls that the loader binds, and
 * not those made through dlsym(), as by Python's ctypes.
 */
static int mapping_links_ffmpeg(void *context, const struct mapping *mapping)
{
	struct symbols symbols;
	bool links;

	/*
	 * FFmpeg's own libraries do not count. Nor does Chromaprint, which they load and which
	 * links them in turn.
	 */
	if (is_library(mapping->name) || mapping_name_fits(mapping->name, "libavdevice*.so*") ||
	    mapping_name_fits(mapping->name, "libchromaprint.so*") ||
	    symbols_open(&symbols, mapping_open(mapping)))
		return 0;
	links = symbols_dynamic(&symbols, DT_NEEDED, patterns[CODEC]) ||
		symbols_dynamic(&symbols, DT_NEEDED, patterns[FORMAT]);
	symbols_close(&symbols);
	return links;
}

struct scan {
	bool gstreamer, preloaded;
	bool has_copies; /* more than one libavcodec */
	struct mapping libraries[LIBRARY_COUNT];
};

static int mapping_scan(void *context, const struct mapping *mapping)
{
	struct scan *scan = context;

	scan->gstreamer |= mapping_name_fits(mapping->name, GSTREAMER_PLUGIN);
	scan->preloaded |= is_preloaded(mapping->name);
	scan->has_copies |= scan->libraries[CODEC].pid &&
			    mapping_name_fits(mapping->name, patterns[CODEC]) &&
			    strcmp(mapping->name, scan->libraries[CODEC].name) != 0;
	for (enum library library = CODEC; library < LIBRARY_COUNT; library++)
		if (!scan->libraries[library].pid &&
		    mapping_name_fits(mapping->name, patterns[library]))
			scan->libraries[library] = *mapping;
	return 0;
}

static void probes_ignore(struct ffmpeg_probes *probes, pid_t pid)
{
	struct process *process = probes_process(probes, pid);

	if (process) {
		process_detach(process);
		process->ignored = true;
	}
}

/* Whether the dynamic linker chose other files than were expected, or exec brought new ones. */
static bool process_is_mistaken(const struct process *process, const struct scan *scan)
{
	for (enum library library = CODEC; library < LIBRARY_COUNT; library++) {
		int file = process->files[library] && scan->libraries[library].pid ?
				   mapping_open(&scan->libraries[library]) :
				   -1;
		struct stat status;
		bool differs;

		if (file < 0)
			continue;
		differs = !fstat(file, &status) && status.st_ino != process->files[library];
		close(file);
		if (differs)
			return true;
	}
	return false;
}

/* The calls to any copy but the one with the probes go unseen. */
static void probes_tell_of_copies(struct ffmpeg_probes *probes, struct process *process)
{
	if (process->told_of_copies)
		return;
	process->told_of_copies = true;
	event_queue_gap(&probes->shared->event_queue, DOMAIN_BPF, clock_now(), clock_now(), 0);
	family_note(
		probes->shared,
		"process %d has several copies of FFmpeg, and only one gets probes; start it with 'stagetrace record -- COMMAND' to trace them all",
		process->pid);
}

static void probes_look(struct ffmpeg_probes *probes, const struct process_change *change)
{
	struct process *process = table_get(&probes->processes, change->pid);
	struct scan scan = { 0 };
	char path[PATH_MAX] = "";

	if (process && (process->ignored ||
			(change->kind == CHANGE_RUNNING &&
			 (process->hooked || (process->files[FILTER] && process->files[FORMAT])))))
		return;
	probes_check_shortage(probes, mapping_walk(change->pid, mapping_scan, &scan));
	if (scan.gstreamer) {
		probes_ignore(probes, change->pid);
		return;
	}
	probes_look_at_program(probes, change, path);
	process = table_get(&probes->processes, change->pid);
	if (process && process->built_in)
		return;
	if (!scan.libraries[CODEC].pid) {
		/* The process mapped libavcodec, but has already exited or unloaded it. */
		if (!process && !table_get(&probes->preloaded, change->pid) && change->path &&
		    mapping_name_fits(change->path, patterns[CODEC]))
			family_mark_late(probes->shared, change->time, clock_now());
		return;
	}
	process = probes_process(probes, change->pid);
	if (!process)
		return;
	/*
	 * A process that exits during the scan seems to link nothing, so check that libavcodec is
	 * still mapped.
	 */
	process->hooked =
		scan.preloaded && !process->version &&
		(process->hooked || mapping_walk(change->pid, mapping_links_ffmpeg, NULL) ||
		 mapping_find(change->pid, patterns[CODEC], &scan.libraries[CODEC]));
	if (!process->has_codecs && process_is_mistaken(process, &scan))
		process_detach(process);
	for (enum library library = CODEC; library < LIBRARY_COUNT; library++)
		if (scan.libraries[library].pid && !process->files[library])
			process_attach_library(probes, process, library,
					       mapping_open(&scan.libraries[library]),
					       change->time);
	if (process->version && scan.has_copies)
		probes_tell_of_copies(probes, process);
	/*
	 * The library was found by polling, so the process may already have opened and closed a
	 * codec.
	 */
	process->joined_late |= change->kind == CHANGE_RUNNING && process->mapped_at;
	process_enable(probes, process, path);
}

/*
 * A look reads all of a process's mappings. So until it has probes, only libavcodec calls for one,
 * and that look finds the libraries that came before it.
 */
static bool library_needs_look(const struct process *process, const char *path)
{
	if (!process || (process->hooked && !process->version))
		return mapping_name_fits(path, patterns[CODEC]);
	return is_library(path);
}

static void probes_on_change(struct family *family, const struct process_change *change)
{
	struct ffmpeg_probes *probes = container_of(family, struct ffmpeg_probes, family);
	struct process *process = table_get(&probes->processes, change->pid);

	if (change->kind == CHANGE_EXEC && process && !process->version)
		process->ignored = process->built_in = process->hooked = false;
	if (change->kind == CHANGE_EXEC || change->kind == CHANGE_EXIT)
		table_remove(&probes->preloaded, change->pid);
	else if (change->kind == CHANGE_MAP && is_preloaded(change->path))
		table_put(&probes->preloaded, change->pid, probes);
	if (change->kind == CHANGE_HELD)
		probes_prepare(probes, change);
	else if (change->kind == CHANGE_EXIT)
		process_free(table_remove(&probes->processes, change->pid));
	else if (change->kind == CHANGE_EXEC)
		probes_look_at_program(probes, change, (char[PATH_MAX]){ 0 });
	else if (change->kind == CHANGE_MAP && (mapping_name_fits(change->path, GSTREAMER_PLUGIN) ||
						mapping_name_fits(change->path, GSTREAMER_SCANNER)))
		probes_ignore(probes, change->pid);
	else if (change->kind == CHANGE_RUNNING ||
		 (change->kind == CHANGE_MAP && library_needs_look(process, change->path)) ||
		 (change->kind == CHANGE_FORK && table_get(&probes->processes, change->parent) &&
		  !tree_shares_memory(change)))
		probes_look(probes, change);
}

static void probes_read(struct family *family, bool last)
{
	struct ffmpeg_probes *probes = container_of(family, struct ffmpeg_probes, family);
	struct process *process;

	table_for_each(&probes->processes, process) {
		bool was_paused = process->channel.links.paused;

		if (channel_read(&process->channel, last)) {
			family_note(probes->shared,
				    "the FFmpeg probes of process %d " RATE_LIMITER_ADVICE,
				    process->pid,
				    units_count(probes->shared->settings.options->rate).text);
		}
		if (!was_paused && process->channel.links.paused)
			process_end(process, FFMPEG_AFTER_LOSS);
		/*
		 * A process is usually still starting when the probes arrive, and then nothing is
		 * lost. Mark a gap only if it may have been at work.
		 */
		if (process->mapped_at &&
		    (process->joined_late ||
		     process->attached_at - process->mapped_at > LONGEST_START)) {
			family_mark_late(probes->shared, process->mapped_at, process->attached_at);
			process->mapped_at = 0;
		}
	}
}

static void probes_close(struct family *family)
{
	struct ffmpeg_probes *probes = container_of(family, struct ffmpeg_probes, family);
	struct process *process;

	table_for_each(&probes->processes, process)
		process_free(process);
	table_release(&probes->processes);
	table_release(&probes->preloaded);
	table_release(&probes->plain);
	free(probes);
}

int ffmpeg_probes_open(struct family **family, struct family_shared *shared, struct error *error)
{
	struct ffmpeg_probes *probes = malloc(sizeof(*probes));

	if (!probes)
		return error_no_memory(error);
	*probes = (struct ffmpeg_probes){
		.family = { NULL, probes_on_change, probes_read, probes_close }, .shared = shared
	};
	*family = &probes->family;
	return 0;
}
