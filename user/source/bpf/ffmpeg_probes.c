// SPDX-License-Identifier: MIT
/*
 * FFmpeg in whichever traced process turns out to use it, unless the preloaded hooks see its calls.
 * Nothing is loaded until one does, and a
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
/* Past this, a process may have opened an input and closed it again before the probes came. */
#define LONGEST_START NS_PER_S
/* GStreamer's own stages already cover what this does with FFmpeg. */
#define GSTREAMER_PLUGIN "libgstlibav.so"
/* It loads every plugin, and runs none. */
#define GSTREAMER_SCANNER "gst-plugin-scanner"

IMAGE_DEFINE(ffmpeg);

/* Python's wheels put a hash into the name. */
static const char *const patterns[LIBRARY_COUNT] = { "libavcodec*.so*", "libavformat*.so*",
						     "libavfilter*.so*", "libavutil*.so*" };

/* A process that has FFmpeg, or GStreamer's plugin for it. */
struct user {
	pid_t pid;
	bool shunned;
	bool hooked; /* the preloaded library sees its calls */
	bool built_in; /* the program has its own, which goes before any library */
	int version;
	ino_t files[LIBRARY_COUNT]; /* those that have probes */
	int64_t mapped_at, attached_at; /* if the probes came after the library */
	struct channel channel;
	struct hooks hooks;
	struct table callers;
	struct event_queue *event_queue;
	uint8_t flags; /* for each of its records */
	uint32_t lost;
	struct table opened; /* its codecs, until it is known whether the probes came in time */
	bool has_codecs, has_inputs; /* it was seen to open some */
	bool joined_late; /* an input or a codec may have been at work before the probes came */
};

struct ffmpeg_probes {
	struct family family;
	struct host *host;
	struct table users;
	struct table preloaded; /* the processes that were seen to load that library */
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

static void user_send(struct user *user, struct ffmpeg_head *head, size_t size, int64_t time,
		      uint32_t thread)
{
	head->flags |= user->flags | FFMPEG_BY_UPROBE;
	ffmpeg_pieces_send(head, size, user->pid, piece_add,
			   &(struct stamped_event_queue){ user->event_queue, time, thread });
}

static void user_watch_start(struct user *user, const struct ffmpeg_head *head)
{
	user->has_codecs |= head->function == FFMPEG_OPEN_CODEC;
	user->has_inputs |= head->function == FFMPEG_OPEN_INPUT || head->function == FFMPEG_PROBE;
	if (!user->mapped_at || user->opened.count == MAX_OPENED)
		return;
	if (head->function == FFMPEG_OPEN_CODEC)
		table_put(&user->opened, head->object, user);
	else if (head->function == FFMPEG_SEND_PACKET || head->function == FFMPEG_SEND_FRAME)
		user->joined_late |= !table_get(&user->opened, head->object);
	else if (head->function == FFMPEG_READ)
		user->joined_late |= !user->has_inputs && !user->has_codecs;
}

/* The libraries' own objects may have been taken for the program's, and must be forgotten. */
static bool record_is_wanted(struct user *user, const struct ffmpeg_stamp *stamp,
			     const struct ffmpeg_head *head)
{
	return head->function == FFMPEG_FREE || head->function == FFMPEG_KEEP_PACKET ||
	       head->function == FFMPEG_OPEN_FILE ||
	       !ffmpeg_call_is_internal(&user->callers, user->pid, user->built_in, stamp);
}

static void user_take(void *context, const void *data, size_t size)
{
	const struct ffmpeg_stamp *stamp = data;
	struct user *user = context;
	union ffmpeg_record record;

	if (size == sizeof(struct missed_return)) {
		if (hooks_take_missed(&user->hooks, data))
			channel_lose(&user->channel);
		return;
	}
	size -= sizeof(*stamp);
	memcpy(&record, stamp + 1, size);
	if (!record_is_wanted(user, stamp, &record.head))
		return;
	if (user->lost != stamp->lost)
		record.head.flags |= FFMPEG_AFTER_LOSS;
	user->lost = stamp->lost;
	user_watch_start(user, &record.head);
	user_send(user, &record.head, size, stamp->time, stamp->thread);
}

/* Have the interpreter forget its objects. */
static void user_end(struct user *user, uint8_t flags)
{
	struct ffmpeg_head head = { .function = FFMPEG_EXIT, .flags = flags };

	user_send(user, &head, sizeof(head), clock_now(), user->pid);
}

static void user_detach(struct user *user)
{
	if (user->version)
		user_end(user, 0);
	hooks_release(&user->hooks);
	table_release(&user->opened);
	table_release(&user->callers);
	channel_close(&user->channel);
	memset(user->files, 0, sizeof(user->files));
	user->version = 0;
}

static void user_free(struct user *user)
{
	if (!user)
		return;
	user_detach(user);
	free(user);
}

static struct user *probes_user(struct ffmpeg_probes *probes, pid_t pid)
{
	struct user *user = table_get(&probes->users, pid);

	if (user)
		return user;
	user = event_queue_allocate(&probes->host->event_queue, &probes->users, pid, sizeof(*user));
	if (user) {
		user->pid = user->hooks.pid = pid;
		user->event_queue = &probes->host->event_queue;
		user->hooks.links.group = &user->channel.links;
	}
	return user;
}

static bool version_is_known(int version)
{
	return version >= FFMPEG_OLDEST && version <= FFMPEG_NEWEST;
}

static int user_load(struct ffmpeg_probes *probes, struct user *user, int version)
{
	struct channel_settings settings = host_channel(probes->host, RING_SIZE);

	if (!version_is_known(version))
		return -EPROTO;
	settings.take = user_take;
	settings.context = user;
	user->version = version;
	return channel_open(&user->channel, &settings) ?:
							 channel_load(&user->channel, &ffmpeg_image,
								      &ffmpeg_layouts[version - FFMPEG_OLDEST],
								      sizeof(struct ffmpeg_layout), &user->hooks.object);
}

/* If @err says that the recorder has run out of something, calls go unseen from now on. */
static void probes_check_shortage(struct ffmpeg_probes *probes, int err)
{
	if (err != -EMFILE && err != -ENFILE && err != -ENOMEM)
		return;
	event_queue_gap(&probes->host->event_queue, DOMAIN_BPF, clock_now(), clock_now(), 0);
	if (!probes->told_of_shortage)
		host_note(probes->host, "cannot probe a process for FFmpeg: %s", strerror(-err));
	probes->told_of_shortage = true;
}

static void user_fail(struct ffmpeg_probes *probes, struct user *user, int version, int err)
{
	struct error *excuse = probes->host->settings.excuse;

	user_detach(user);
	user->shunned = true;
	probes_check_shortage(probes, err);
	if (err == -EPROTO && !version)
		error_set(
			excuse, err,
			"cannot trace FFmpeg: nothing in the file tells its version; use --probe");
	else if (err == -EPROTO)
		error_set(
			excuse, err,
			"cannot trace FFmpeg: its libavcodec is version %d, and only %d to %d are known; use --probe",
			version, FFMPEG_OLDEST, FFMPEG_NEWEST);
	else if (err != -ESRCH)
		error_set(excuse, err, "cannot trace FFmpeg: %s", links_cause(err));
}

/* @since is when the process mapped the file, or zero if it has not run yet. */
static void user_attach(struct ffmpeg_probes *probes, struct user *user, enum library library,
			const struct symbols *symbols, int version, int64_t since)
{
	struct stat status;
	int err;

	/* A second copy in one process is left alone, since it may have other layouts. */
	if (user->shunned || user->files[library] || (user->hooked && version_is_known(version)) ||
	    fstat(symbols->fd, &status) || (user->version && version != user->version))
		return;
	err = user->version ? 0 : user_load(probes, user, version);
	err = err ?: ffmpeg_hooks_attach(&user->hooks, symbols, library, version);
	user->files[library] = status.st_ino;
	user->mapped_at = user->mapped_at ?: since;
	user->attached_at = clock_now();
	if (err)
		user_fail(probes, user, version, err);
	if (err == -ESRCH && since)
		host_late(probes->host, since, clock_now());
}

/* Takes over @file. */
static void user_attach_library(struct ffmpeg_probes *probes, struct user *user,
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
	if (library != UTIL || user->version)
		user_attach(probes, user, library, &symbols,
			    library == UTIL ? user->version : ffmpeg_library_version(&symbols, lag),
			    since);
	symbols_close(&symbols);
}

/* @path is that of its program. */
static void user_enable(struct ffmpeg_probes *probes, struct user *user, const char *path)
{
	const char *slash = strrchr(path, '/');

	if (!user || !user->version)
		return;
	user->flags = ffmpeg_is_command(slash ? slash + 1 : path) ? FFMPEG_IN_COMMAND : 0;
	channel_enable(&user->channel);
	probes->host->found = true;
}

/* A static build. Most programs are none, and each is read only once. */
static void probes_try_program(struct ffmpeg_probes *probes, const struct news *news,
			       const struct symbols *program, const char *path)
{
	struct stat status = { 0 };
	struct user *user;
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
				probes->host->settings.excuse, -ENOENT,
				"cannot trace FFmpeg: it is a static build without symbols; use one that is shared or not stripped");
		if (probes->plain.count == MAX_PLAIN_PROGRAMS)
			table_release(&probes->plain);
		table_put(&probes->plain, key, probes);
		return;
	}
	user = probes_user(probes, news->pid);
	if (!user || user->files[CODEC])
		return;
	user->built_in = true;
	version = ffmpeg_program_version(program);
	for (enum library library = CODEC; library < LIBRARY_COUNT; library++)
		user_attach(probes, user, library, program, version,
			    news->kind == NEWS_HELD ? 0 : news->time);
	user_enable(probes, user, path);
}

/* Leaves the program's path in @path, which is zeroed. */
static void probes_look_at_program(struct ffmpeg_probes *probes, const struct news *news,
				   char path[PATH_MAX])
{
	char link[32];
	struct symbols program;

	snprintf(link, sizeof(link), "/proc/%d/exe", news->pid);
	if (readlink(link, path, PATH_MAX - 1) < 0 ||
	    symbols_open(&program, symbols_open_file(link)))
		return;
	probes_try_program(probes, news, &program, path);
	symbols_close(&program);
}

/* A command that needs the libraries gets its probes before it runs. */
static void probes_prepare(struct ffmpeg_probes *probes, const struct news *news)
{
	const char *command = probes->host->settings.command;
	struct user *user = NULL;
	struct symbols program;

	if (symbols_open(&program, locate_program(command)))
		return;
	for (enum library library = CODEC; library < LIBRARY_COUNT; library++) {
		const char *name = symbols_dynamic(&program, DT_NEEDED, patterns[library]);

		if (!name || !(user = probes_user(probes, news->pid)))
			continue;
		/*
		 * It has our environment. Should it not load the library after all, we hear of it.
		 */
		user->hooked = strstr(getenv("LD_PRELOAD") ?: "", PRELOAD_NAME);
		user_attach_library(probes, user, library, locate_library(name, command), 0);
	}
	if (!user)
		probes_try_program(probes, news, &program, command);
	symbols_close(&program);
	user_enable(probes, user, command);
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

/* The hooks see only calls that the loader binds, and none through dlsym(), as ctypes makes. */
static int mapping_links_ffmpeg(void *context, const struct mapping *mapping)
{
	struct symbols symbols;
	bool links;

	/* Of the libraries that FFmpeg's own bring along, Chromaprint links them again. */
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
	struct mapping libraries[LIBRARY_COUNT];
};

static int mapping_scan(void *context, const struct mapping *mapping)
{
	struct scan *scan = context;

	scan->gstreamer |= mapping_name_fits(mapping->name, GSTREAMER_PLUGIN);
	scan->preloaded |= is_preloaded(mapping->name);
	for (enum library library = CODEC; library < LIBRARY_COUNT; library++)
		if (!scan->libraries[library].pid &&
		    mapping_name_fits(mapping->name, patterns[library]))
			scan->libraries[library] = *mapping;
	return 0;
}

static void probes_shun(struct ffmpeg_probes *probes, pid_t pid)
{
	struct user *user = probes_user(probes, pid);

	if (user) {
		user_detach(user);
		user->shunned = true;
	}
}

/* Whether the dynamic linker chose other files than were expected, or exec brought new ones. */
static bool user_is_mistaken(const struct user *user, const struct scan *scan)
{
	for (enum library library = CODEC; library < LIBRARY_COUNT; library++) {
		int file = user->files[library] && scan->libraries[library].pid ?
				   mapping_open(&scan->libraries[library]) :
				   -1;
		struct stat status;
		bool differs;

		if (file < 0)
			continue;
		differs = !fstat(file, &status) && status.st_ino != user->files[library];
		close(file);
		if (differs)
			return true;
	}
	return false;
}

static void probes_look(struct ffmpeg_probes *probes, const struct news *news)
{
	struct user *user = table_get(&probes->users, news->pid);
	struct scan scan = { 0 };
	char path[PATH_MAX] = "";

	if (user &&
	    (user->shunned || (news->kind == NEWS_RUNNING &&
			       (user->hooked || (user->files[FILTER] && user->files[FORMAT])))))
		return;
	probes_check_shortage(probes, mapping_walk(news->pid, mapping_scan, &scan));
	if (scan.gstreamer) {
		probes_shun(probes, news->pid);
		return;
	}
	probes_look_at_program(probes, news, path);
	user = table_get(&probes->users, news->pid);
	if (user && user->built_in)
		return;
	if (!scan.libraries[CODEC].pid) {
		/* It has been and gone. */
		if (!user && !table_get(&probes->preloaded, news->pid) && news->path &&
		    mapping_name_fits(news->path, patterns[CODEC]))
			host_late(probes->host, news->time, clock_now());
		return;
	}
	user = probes_user(probes, news->pid);
	if (!user)
		return;
	/* One that has gone in the middle of the scan shows no links. */
	user->hooked = scan.preloaded && !user->version &&
		       (user->hooked || mapping_walk(news->pid, mapping_links_ffmpeg, NULL) ||
			mapping_find(news->pid, patterns[CODEC], &scan.libraries[CODEC]));
	if (!user->has_codecs && user_is_mistaken(user, &scan))
		user_detach(user);
	for (enum library library = CODEC; library < LIBRARY_COUNT; library++)
		if (scan.libraries[library].pid && !user->files[library])
			user_attach_library(probes, user, library,
					    mapping_open(&scan.libraries[library]), news->time);
	/* Nothing told of the loading, so it may have opened and closed a codec since. */
	user->joined_late |= news->kind == NEWS_RUNNING && user->mapped_at;
	user_enable(probes, user, path);
}

static void probes_hear(struct family *family, const struct news *news)
{
	struct ffmpeg_probes *probes = container_of(family, struct ffmpeg_probes, family);
	struct user *user = table_get(&probes->users, news->pid);

	if (news->kind == NEWS_EXEC && user && !user->version)
		user->shunned = user->built_in = user->hooked = false;
	if (news->kind == NEWS_EXEC || news->kind == NEWS_EXIT)
		table_remove(&probes->preloaded, news->pid);
	else if (news->kind == NEWS_MAP && is_preloaded(news->path))
		table_put(&probes->preloaded, news->pid, probes);
	if (news->kind == NEWS_HELD)
		probes_prepare(probes, news);
	else if (news->kind == NEWS_EXIT)
		user_free(table_remove(&probes->users, news->pid));
	else if (news->kind == NEWS_EXEC)
		probes_look_at_program(probes, news, (char[PATH_MAX]){ 0 });
	else if (news->kind == NEWS_MAP && (mapping_name_fits(news->path, GSTREAMER_PLUGIN) ||
					    mapping_name_fits(news->path, GSTREAMER_SCANNER)))
		probes_shun(probes, news->pid);
	else if (news->kind == NEWS_RUNNING || (news->kind == NEWS_MAP && is_library(news->path)) ||
		 (news->kind == NEWS_FORK && table_get(&probes->users, news->parent) &&
		  !tree_shares_memory(news)))
		probes_look(probes, news);
}

static void probes_read(struct family *family, bool last)
{
	struct ffmpeg_probes *probes = container_of(family, struct ffmpeg_probes, family);
	struct user *user;

	table_for_each(&probes->users, user) {
		bool was_paused = user->channel.links.paused;

		if (channel_read(&user->channel, last)) {
			host_note(probes->host,
				  "the FFmpeg probes of process %d " CHANNEL_HOT_ADVICE, user->pid,
				  units_count(probes->host->settings.options->rate).text);
		}
		if (!was_paused && user->channel.links.paused)
			user_end(user, FFMPEG_AFTER_LOSS);
		/*
		 * A process is usually still starting when the probes arrive, and nothing is lost.
		 */
		if (user->mapped_at &&
		    (user->joined_late || user->attached_at - user->mapped_at > LONGEST_START)) {
			host_late(probes->host, user->mapped_at, user->attached_at);
			user->mapped_at = 0;
		}
	}
}

static void probes_close(struct family *family)
{
	struct ffmpeg_probes *probes = container_of(family, struct ffmpeg_probes, family);
	struct user *user;

	table_for_each(&probes->users, user)
		user_free(user);
	table_release(&probes->users);
	table_release(&probes->preloaded);
	table_release(&probes->plain);
	free(probes);
}

int ffmpeg_probes_open(struct family **family, struct host *host, struct error *error)
{
	struct ffmpeg_probes *probes = malloc(sizeof(*probes));

	if (!probes)
		return error_no_memory(error);
	*probes =
		(struct ffmpeg_probes){ .family = { NULL, probes_hear, probes_read, probes_close },
					.host = host };
	*family = &probes->family;
	return 0;
}
