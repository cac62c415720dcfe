// SPDX-License-Identifier: MIT
#include "source/bpf/gst_probes.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/units.h"
#include "base/util.h"
#include "model/clock.h"
#include "source/bpf/channel.h"
#include "source/bpf/hooks.h"
#include "source/bpf/mapping.h"
#include "source/bpf/symbols.h"
#include "uapi/gst_probes.h"

#define LIBRARY "libgstreamer-*1.0.so*"
#define PLUGIN "libgststagetrace.so"
#define GHOST_FUNCTION "gst_proxy_pad_iterate_internal_links_default"

/* A BPF ring is resident from the start. This much holds what uprobes can produce in 200 ms. */
#define MAX_RING (8 << 20)
#define LOOK_PERIOD (200 * NS_PER_MS)

IMAGE_DEFINE(gst);

static const struct hook hooks[] = {
	{ "gst_pad_push", "on_push", .returns = true },
	{ "gst_pad_push_list", "on_push_list", .returns = true },
	{ "gst_pad_pull_range", "on_pull", .returns = true },
	{ "gst_pad_push_event", "on_event", .returns = false },
	{ "gst_clock_id_wait", "on_sleep", .returns = true },
	{ "gst_message_new_qos", "on_late", .returns = false },
	{ "gst_sample_set_buffer", "on_take", .returns = false },
	{ "gst_sample_set_buffer_list", "on_take_list", .returns = false },
	{ "gst_element_change_state", "on_state", .returns = false },
};

struct gst_probes {
	struct source source;
	pid_t pid;
	int64_t buffer, rate;
	note_handler *note;
	int64_t look_at; /* when to look for GStreamer again; INT64_MAX for never */

	struct outlet outlet;
	struct channel channel;
	struct hooks hooks;
	struct gst_probe_control *control;
};

static void probes_take_record(void *context, const void *data, size_t size)
{
	struct gst_probes *probes = context;
	const struct gst_probe_link *whole = data;
	const struct gst_probe_record *record = data;
	struct event events[ARRAY_SIZE(whole->link.chunks) + 1];
	size_t count = 0;

	if (size == sizeof(struct missed_return)) {
		if (hooks_take_missed(&probes->hooks, data))
			channel_lose(&probes->channel);
		return;
	}
	for (size_t i = 0; size >= sizeof(*whole) && i < ARRAY_SIZE(whole->link.chunks); i++)
		events[count++] = (struct event){ .time = record->time,
						  .key = whole->link.chunks[i].key,
						  .arg = whole->link.chunks[i].arg,
						  .stage = i,
						  .stream = whole->link.chunks[i].id,
						  .thread = record->thread,
						  .kind = GST_RECORD_CHUNK };
	events[count++] = (struct event){ .time = record->time,
					  .key = record->key,
					  .arg = record->arg,
					  .stream = record->id,
					  .thread = record->thread,
					  .kind = record->kind };
	events[0].flags = record->flags;
	for (size_t i = 0; i < count; i++)
		outlet_add(&probes->outlet, events[i]);
}

static void probes_unload(struct gst_probes *probes)
{
	hooks_release(&probes->hooks);
	if (probes->control)
		munmap(probes->control, sizeof(*probes->control));
	probes->control = NULL;
	channel_close(&probes->channel);
}

static int probes_load(struct gst_probes *probes)
{
	const struct channel_settings settings = { .outlet = &probes->outlet,
						   .take = probes_take_record,
						   .context = probes,
						   .size = MIN(probes->buffer, MAX_RING),
						   .rate = probes->rate,
						   .domain = DOMAIN_BPF,
						   .poll_fd = probes->source.fd };
	int err =
		channel_open(&probes->channel, &settings) ?:
			channel_load(&probes->channel, &gst_image, NULL, 0, &probes->hooks.object);
	void *control;

	if (err)
		return err;
	control = mmap(NULL, sizeof(*probes->control), PROT_READ | PROT_WRITE, MAP_SHARED,
		       bpf_object__find_map_fd_by_name(probes->hooks.object, "control"), 0);
	if (control == MAP_FAILED)
		return -errno;
	probes->control = control;
	probes->control->process = probes->pid;
	return 0;
}

static int probes_attach(struct gst_probes *probes, const struct mapping *library,
			 const struct symbols *symbols)
{
	int64_t offset = symbols_find(symbols, GHOST_FUNCTION);

	if (offset < 0)
		return -ENOEXEC;
	probes->control->ghost_function = library->bias + offset;
	return hooks_attach(&probes->hooks, symbols, hooks, ARRAY_SIZE(hooks));
}

static int probes_explain(const struct gst_probes *probes, int err, struct error *error)
{
	const char *cause = links_cause(err);

	if (err == -ENOEXEC || err == -ELIBBAD)
		cause = "its libgstreamer is not a 64-bit GStreamer 1.16 or later";
	return error_set(
		error, err,
		"cannot probe GStreamer in process %d: %s, or start the program with 'stagetrace record -- COMMAND'",
		probes->pid, cause);
}

/* Put the probes in, still disabled, if the process has GStreamer by now. */
static int probes_look(struct gst_probes *probes, struct error *error)
{
	struct mapping library;
	struct symbols symbols;
	int err;

	probes->look_at = INT64_MAX;
	if (!mapping_find(probes->pid, PLUGIN, &library))
		return 0;
	if (mapping_find(probes->pid, LIBRARY, &library)) {
		probes->look_at = clock_now() + LOOK_PERIOD;
		return 0;
	}
	err = symbols_open(&symbols, mapping_open(&library));
	if (err)
		return probes_explain(probes, err, error);
	err = probes_load(probes) ?: probes_attach(probes, &library, &symbols);
	symbols_close(&symbols);
	if (!err)
		return 0;
	probes_unload(probes);
	return probes_explain(probes, err, error);
}

static int probes_read(struct source *source, const struct event_sink *sink, bool last,
		       struct error *error)
{
	struct gst_probes *probes = container_of(source, struct gst_probes, source);
	struct epoll_event ready;
	int err;

	if (!last && clock_now() >= probes->look_at && probes_look(probes, error))
		probes->note(error->text);
	if (!probes->control)
		return 0;
	epoll_wait(source->fd, &ready, 1, 0);
	if (!last)
		channel_enable(&probes->channel);
	if (channel_read(&probes->channel, last)) {
		hooks_release(&probes->hooks);
		error_set(error, 0, "the GStreamer probes of process %d " CHANNEL_HOT_ADVICE,
			  probes->pid, units_count(probes->rate).text);
		probes->note(error->text);
	}
	err = outlet_flush(&probes->outlet, sink);
	return err ? error_set(error, err, "cannot read the probes: %s", strerror(-err)) : 0;
}

static void probes_close(struct source *source)
{
	struct gst_probes *probes = container_of(source, struct gst_probes, source);

	probes_unload(probes);
	outlet_release(&probes->outlet);
	close(source->fd);
	free(probes);
}

bool gst_probes_attached(const struct source *source)
{
	return container_of(source, struct gst_probes, source)->control;
}

int gst_probes_open(struct source **source, pid_t pid, int64_t buffer, int64_t rate,
		    note_handler *note, struct error *error)
{
	struct gst_probes *probes = malloc(sizeof(*probes));
	int err;

	if (!probes)
		return error_no_memory(error);
	*probes = (struct gst_probes){
		.source = { .read = probes_read,
			    .close = probes_close,
			    .fd = epoll_create1(EPOLL_CLOEXEC) },
		.pid = pid,
		.hooks = { .pid = pid },
		.buffer = buffer,
		.note = note,
		.rate = rate,
	};
	err = probes_look(probes, error);
	if (err)
		probes_close(&probes->source);
	else
		*source = &probes->source;
	return err;
}
