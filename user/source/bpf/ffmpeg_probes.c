// SPDX-License-Identifier: MIT
/*
 * FFmpeg in whichever traced process turns out to use it. Nothing is loaded until one does, and a
 * failure never ends the recording.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/units.h"
#include "base/util.h"
#include "model/clock.h"
#include "source/bpf/family.h"
#include "source/bpf/ffmpeg_versions.h"
#include "source/bpf/links.h"
#include "source/bpf/locate.h"
#include "source/bpf/mapping.h"
#include "source/bpf/symbols.h"
#include "source/ffmpeg/interpreter.h"

#define RING_SIZE (1 << 20)
/* GStreamer's own stages already cover what this does with FFmpeg. */
#define GSTREAMER_PLUGIN "libgstlibav.so"
/* It loads every plugin, and runs none. */
#define GSTREAMER_SCANNER "gst-plugin-scanner"

IMAGE_DEFINE(ffmpeg);

enum library {
	CODEC,
	FORMAT,
	FILTER,
	LIBRARY_COUNT
};

/* Python's wheels put a hash into the name. */
static const char *const patterns[LIBRARY_COUNT] = { "libavcodec*.so*", "libavformat*.so*",
						     "libavfilter*.so*" };

/* Those of one program are neighbours. Not every version has every function. */
static const struct hook {
	const char *function;
	const char *program;
	enum library library;
	bool returns;
} hooks[] = {
	{ "avcodec_receive_frame", "on_receive_frame", CODEC, true },
	{ "avcodec_receive_frame_flags", "on_receive_frame", CODEC, true },
	{ "avcodec_receive_packet", "on_receive_packet", CODEC, true },
	{ "avcodec_send_packet", "on_send_packet", CODEC, true },
	{ "avcodec_send_frame", "on_send_frame", CODEC, true },
	{ "avcodec_flush_buffers", "on_flush", CODEC, false },
	{ "avcodec_free_context", "on_free", CODEC, false },
	{ "avcodec_open2", "on_open", CODEC, false },
	{ "av_read_frame", "on_read", FORMAT, true },
	{ "avformat_find_stream_info", "on_examine", FORMAT, true },
	{ "av_buffersink_get_frame", "on_filter_out", FILTER, true },
	{ "av_buffersink_get_samples", "on_filter_out", FILTER, true },
	{ "av_buffersink_get_frame_flags", "on_filter_out_flags", FILTER, true },
	{ "av_buffersrc_add_frame", "on_filter_in", FILTER, true },
	{ "av_buffersrc_add_frame_flags", "on_filter_in", FILTER, true },
	{ "av_buffersrc_write_frame", "on_filter_in", FILTER, true },
	{ "avfilter_graph_request_oldest", "on_filter_run", FILTER, true },
	{ "avfilter_graph_free", "on_free", FILTER, false },
};

/* A process that has FFmpeg, or GStreamer's plugin for it. */
struct user {
	pid_t pid;
	bool shunned;
	int version;
	ino_t files[LIBRARY_COUNT]; /* those that have probes */
	int64_t mapped_at, attached_at; /* if the probes came after the library */
	struct channel channel;
	struct bpf_object *object;
	struct links links;
	struct ffmpeg_interpreter interpreter;
};

struct ffmpeg_probes {
	struct family family;
	struct host *host;
	struct ffmpeg_shared shared;
	struct table users;
};

static void user_take(void *context, const void *record, size_t size)
{
	struct ffmpeg_call call = { 0 };

	memcpy(&call, record, MIN(size, sizeof(call)));
	ffmpeg_interpreter_take(&((struct user *)context)->interpreter, &call);
}

static void user_detach(struct user *user)
{
	links_release(&user->links);
	channel_close(&user->channel);
	memset(user->files, 0, sizeof(user->files));
	user->version = 0;
}

static void user_free(struct user *user)
{
	if (!user)
		return;
	user_detach(user);
	ffmpeg_interpreter_release(&user->interpreter);
	free(user);
}

static struct user *probes_user(struct ffmpeg_probes *probes, pid_t pid)
{
	struct user *user = table_get(&probes->users, pid);

	if (user)
		return user;
	user = outlet_allocate(&probes->host->outlet, &probes->users, pid, sizeof(*user));
	if (user) {
		user->pid = pid;
		ffmpeg_interpreter_init(&user->interpreter, &probes->shared);
	}
	return user;
}

/* As libavcodec numbers it; zero if the file does not say. */
static int library_version(const struct symbols *symbols, enum library library)
{
	const char *name = symbols_dynamic(symbols, DT_SONAME, "*.so.*");
	long major = name ? strtol(strstr(name, ".so.") + strlen(".so."), NULL, 10) : 0;

	return major < 1 || major > 999 ? 0 :
					  (int)major + (library == FILTER ? FFMPEG_FILTER_LAG : 0);
}

static int user_load(struct ffmpeg_probes *probes, struct user *user, int version)
{
	struct channel_settings settings = host_channel(probes->host, RING_SIZE);

	if (version < FFMPEG_OLDEST || version > FFMPEG_NEWEST)
		return -EPROTO;
	settings.take = user_take;
	settings.context = user;
	/* A record is two traps. */
	settings.rate = (settings.rate + 1) / 2;
	user->version = version;
	return channel_open(&user->channel, &settings) ?:
							 channel_load(&user->channel, &ffmpeg_image,
								      &ffmpeg_layouts[version - FFMPEG_OLDEST],
								      sizeof(struct ffmpeg_layout), &user->object);
}

/* Of the hooks that have @program, or with NULL, of all those that need their return. */
static int user_hook(struct user *user, const struct symbols *symbols, const int64_t *found,
		     const char *program)
{
	uint64_t offsets[ARRAY_SIZE(hooks)];
	struct uprobes uprobes = { .program = channel_program(user->object, program ?: "on_return"),
				   .file = symbols->fd,
				   .offsets = offsets,
				   .on_return = !program };

	for (size_t i = 0; i < ARRAY_SIZE(hooks); i++)
		if (found[i] >= 0 &&
		    (program ? !strcmp(hooks[i].program, program) : hooks[i].returns))
			offsets[uprobes.count++] = found[i];
	return links_add_uprobes(&user->links, user->pid, &uprobes);
}

static int user_hook_all(struct user *user, const struct symbols *symbols, enum library library)
{
	int64_t found[ARRAY_SIZE(hooks)];
	int err;

	for (size_t i = 0; i < ARRAY_SIZE(hooks); i++)
		found[i] =
			hooks[i].library == library ? symbols_find(symbols, hooks[i].function) : -1;
	err = user_hook(user, symbols, found, NULL);
	for (size_t i = 0; !err && i < ARRAY_SIZE(hooks); i++)
		if (hooks[i].library == library &&
		    (!i || strcmp(hooks[i].program, hooks[i - 1].program) != 0))
			err = user_hook(user, symbols, found, hooks[i].program);
	return err;
}

static void user_fail(struct ffmpeg_probes *probes, struct user *user, int version, int err)
{
	struct error *excuse = probes->host->settings.excuse;

	user_detach(user);
	user->shunned = true;
	if (err == -EPROTO)
		error_set(
			excuse, err,
			"cannot trace FFmpeg: its libavcodec is version %d, and only %d to %d are known; use --probe",
			version, FFMPEG_OLDEST, FFMPEG_NEWEST);
	else if (err != -ESRCH)
		error_set(excuse, err, "cannot trace FFmpeg: %s", links_cause(err));
}

/* Takes over @file. @since is when the process mapped it, or zero if it has not run yet. */
static void user_attach(struct ffmpeg_probes *probes, struct user *user, enum library library,
			int file, int64_t since)
{
	struct symbols symbols;
	struct stat status;
	int version, err = 0;

	if (symbols_open(&symbols, file))
		return;
	version = library_version(&symbols, library);
	/* A second copy in one process is left alone, since it may have other layouts. */
	if (!user->shunned && !user->files[library] && !fstat(symbols.fd, &status) &&
	    (!user->version || version == user->version)) {
		err = user->version ? 0 : user_load(probes, user, version);
		err = err ?: user_hook_all(user, &symbols, library);
		user->files[library] = status.st_ino;
		user->mapped_at = user->mapped_at ?: since;
		user->attached_at = clock_now();
	}
	symbols_close(&symbols);
	if (err)
		user_fail(probes, user, version, err);
	if (err == -ESRCH && since)
		host_late(probes->host, since, clock_now());
}

static void user_enable(struct ffmpeg_probes *probes, struct user *user)
{
	if (!user || !user->version)
		return;
	channel_enable(&user->channel);
	probes->host->found = true;
}

/* A command that needs the libraries gets its probes before it runs. */
static void probes_prepare(struct ffmpeg_probes *probes, pid_t pid)
{
	const char *command = probes->host->settings.command;
	struct user *user = NULL;
	struct symbols program;

	if (symbols_open(&program, locate_program(command)))
		return;
	for (enum library library = CODEC; library < LIBRARY_COUNT; library++) {
		const char *name = symbols_dynamic(&program, DT_NEEDED, patterns[library]);

		if (name && (user = probes_user(probes, pid)))
			user_attach(probes, user, library, locate_library(name, command), 0);
	}
	symbols_close(&program);
	user_enable(probes, user);
}

struct survey {
	bool gstreamer;
	struct mapping libraries[LIBRARY_COUNT];
};

static int mapping_survey(void *context, const struct mapping *mapping)
{
	struct survey *survey = context;

	survey->gstreamer |= mapping_name_fits(mapping->name, GSTREAMER_PLUGIN);
	for (enum library library = CODEC; library < LIBRARY_COUNT; library++)
		if (!survey->libraries[library].pid &&
		    mapping_name_fits(mapping->name, patterns[library]))
			survey->libraries[library] = *mapping;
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
static bool user_is_mistaken(const struct user *user, const struct survey *survey)
{
	for (enum library library = CODEC; library < LIBRARY_COUNT; library++) {
		int file = user->files[library] && survey->libraries[library].pid ?
				   mapping_open(&survey->libraries[library]) :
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
	struct survey survey = { 0 };

	if (user && (user->shunned ||
		     (news->kind == NEWS_RUNNING && user->files[FILTER] && user->files[FORMAT])))
		return;
	mapping_walk(news->pid, mapping_survey, &survey);
	if (survey.gstreamer) {
		probes_shun(probes, news->pid);
		return;
	}
	if (!survey.libraries[CODEC].pid) {
		/* It has been and gone. */
		if (!user && news->path && mapping_name_fits(news->path, patterns[CODEC]))
			host_late(probes->host, news->time, clock_now());
		return;
	}
	user = probes_user(probes, news->pid);
	if (!user)
		return;
	if (!user->interpreter.codecs.count && user_is_mistaken(user, &survey))
		user_detach(user);
	for (enum library library = CODEC; library < LIBRARY_COUNT; library++)
		if (survey.libraries[library].pid && !user->files[library])
			user_attach(probes, user, library, mapping_open(&survey.libraries[library]),
				    news->time);
	user_enable(probes, user);
}

static bool is_library(const char *path)
{
	for (enum library library = CODEC; library < LIBRARY_COUNT; library++)
		if (mapping_name_fits(path, patterns[library]))
			return true;
	return false;
}

static void probes_hear(struct family *family, const struct news *news)
{
	struct ffmpeg_probes *probes = container_of(family, struct ffmpeg_probes, family);
	struct user *user = table_get(&probes->users, news->pid);

	if (news->kind == NEWS_HELD)
		probes_prepare(probes, news->pid);
	else if (news->kind == NEWS_EXIT)
		user_free(table_remove(&probes->users, news->pid));
	else if (news->kind == NEWS_EXEC && user && !user->version)
		user->shunned = false;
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
		if (channel_read(&user->channel, last)) {
			links_release(&user->links);
			user->shunned = true;
			host_note(probes->host,
				  "the FFmpeg probes of process %d " CHANNEL_HOT_ADVICE, user->pid,
				  units_count(probes->host->settings.options->rate).text);
		}
		/* A process is usually still starting when the probes arrive, and nothing is lost.
		 */
		if (user->mapped_at && user->interpreter.joined_late) {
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
	free(probes);
}

int ffmpeg_probes_open(struct family **family, struct host *host, struct error *error)
{
	struct ffmpeg_probes *probes = malloc(sizeof(*probes));

	if (!probes)
		return error_no_memory(error);
	*probes =
		(struct ffmpeg_probes){ .family = { NULL, probes_hear, probes_read, probes_close },
					.host = host,
					.shared = { .outlet = &host->outlet } };
	*family = &probes->family;
	return 0;
}
