// SPDX-License-Identifier: MIT
#include "source/bpf/gst_probes.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/array.h"
#include "base/units.h"
#include "base/util.h"
#include "model/clock.h"
#include "source/bpf/channel.h"
#include "source/bpf/gst_hooks.h"
#include "source/bpf/gst_records.h"
#include "source/bpf/gst_hung_threads.h"
#include "source/bpf/sockets.h"

#define PLUGIN "libgststagetrace.so"

/* A BPF ring is resident from the start. This much holds what uprobes can produce in 200 ms. */
#define MAX_RING (8 << 20)
#define LOOK_PERIOD (200 * NS_PER_MS)
#define PLUGIN_PATIENCE NS_PER_S
#define SOCKET_PERIOD (500 * NS_PER_MS)
#define MAX_CALLERS 256
#define MAX_PIPELINES 1024

IMAGE_DEFINE(gst);

struct gst_probes {
	struct source source;
	pid_t pid;
	int64_t buffer, rate;
	struct memory_budget *budget;
	note_handler *note;
	int64_t look_at; /* when to look for GStreamer again; INT64_MAX for never */
	bool (*wants_plugin)(pid_t pid);
	int64_t plugin_due; /* until when it may still be loading the plugin, or zero */
	/* The plugin reports in place of probes, and only hung threads are looked for. */
	bool has_plugin;
	bool has_records;
	int64_t scanned_at;

	struct event_queue event_queue;
	struct channel channel;
	struct hooks hooks;
	struct gst_probe_target target;
	struct gst_app_hooks app_hooks;

	uint64_t app_start, app_end; /* the code of libgstapp, once it is known to be mapped */
	/* Callers of the queue functions that are known not to be libgstapp. */
	struct table other_callers;
	struct table pipelines; /* the first few to be seen, by address */
	uint64_t *unscanned;
	size_t unscanned_count, unscanned_capacity;
	struct gst_hung_threads hung;
	struct sockets sockets;
	int64_t sockets_at;
};

static bool probes_find_app(struct gst_probes *probes)
{
	struct mapping app;

	if (mapping_find(probes->pid, GST_APP_LIBRARY, &app))
		return false;
	probes->app_start = app.start;
	probes->app_end = app.end;
	return true;
}

/*
 * Whether a queue function was called by libgstapp. Other elements and buffer pools use the same
 * kind of queue.
 */
static bool caller_is_app(struct gst_probes *probes, uint64_t caller)
{
	if (!probes->app_end && probes->other_callers.count < MAX_CALLERS &&
	    !table_get(&probes->other_callers, caller) && !probes_find_app(probes))
		table_put(&probes->other_callers, caller, probes);
	return caller >= probes->app_start && caller < probes->app_end;
}

/* Remember @pipeline, and give whether it is new. */
static bool probes_note_pipeline(void *context, uint64_t pipeline)
{
	struct gst_probes *probes = context;

	return probes->pipelines.count < MAX_PIPELINES &&
	       !table_get(&probes->pipelines, pipeline) &&
	       !table_put(&probes->pipelines, pipeline, probes);
}

static void probes_add(void *context, struct gst_probe_description *whole)
{
	struct gst_element_info *element = &whole->description.element;
	struct gst_probes *probes = context;
	uint8_t kind = whole->record.kind;

	whole->record.time = whole->record.time ?: clock_now();
	if (kind == GST_RECORD_ELEMENT && probes->has_plugin)
		element->traits = (element->traits & ~GST_TRAIT_PROBED) | GST_TRAIT_FOUND;
	if (kind == GST_RECORD_ELEMENT && !probes->has_plugin && !probes->app_hooks.leaks &&
	    !strcmp(element->factory, "appsrc"))
		element->traits |= GST_TRAIT_LEAKY;
	if (kind == GST_RECORD_ELEMENT && probes->app_hooks.asks &&
	    element->traits & GST_TRAIT_SINK)
		element->traits |= GST_TRAIT_TELLS_ASKS;
	if (kind == GST_RECORD_ELEMENT && !element->parent &&
	    probes_note_pipeline(probes, element->element) &&
	    !array_reserve(probes->unscanned, probes->unscanned_capacity,
			   probes->unscanned_count + 1))
		probes->unscanned[probes->unscanned_count++] = element->element;
	gst_records_add(
		&probes->event_queue, probes->pid, &whole->record,
		kind == GST_RECORD_ELEMENT || kind == GST_RECORD_LINK ? &whole->description : NULL);
}

static struct gst_scan probes_scanner(struct gst_probes *probes)
{
	return (struct gst_scan){ &probes->target, probes_add, probes, probes_note_pipeline };
}

static void probes_add_drops(struct gst_probes *probes, uint64_t element, uint32_t drops,
			     int64_t time)
{
	gst_records_add(&probes->event_queue, probes->pid,
			&(struct gst_probe_record){ .time = time,
						    .kind = GST_RECORD_SOCKET,
						    .key = (int64_t)element,
						    .id = probes->pid,
						    .arg = drops },
			NULL);
}

/* If the sender on this new link reads a socket, count what that discards from now on. */
static void probes_watch_socket(struct gst_probes *probes, const struct gst_probe_description *link)
{
	const struct gst_scan scan = probes_scanner(probes);
	uint64_t sender = link->description.link.from.element;
	int fd = gst_scan_socket(&scan, sender);

	if (fd >= 0 && sockets_watch(&probes->sockets, sender, fd))
		probes_add_drops(probes, sender, 0, link->record.time);
}

/* Take back the push that @thread was found to be in, if @was_stuck. */
static void probes_unwind(struct gst_probes *probes, uint32_t thread, int64_t time, bool was_stuck,
			  uint8_t flags)
{
	gst_records_add(&probes->event_queue, probes->pid,
			&(struct gst_probe_record){ .time = time,
						    .thread = thread,
						    .id = was_stuck,
						    .kind = GST_RECORD_UNWIND,
						    .flags = flags },
			NULL);
}

static bool process_has_plugin(pid_t pid)
{
	struct mapping plugin;

	return !mapping_find(pid, PLUGIN, &plugin);
}

static void probes_take_record(void *context, const void *data, size_t size)
{
	const struct gst_probe_record *record = data;
	struct gst_probes *probes = context;
	struct gst_probe_description whole;
	bool was_stuck, skipped;

	/* GStreamer loads its tracers before it does anything that makes a record. */
	if (!probes->has_records)
		probes->has_plugin = process_has_plugin(probes->pid);
	probes->has_records = true;
	if (probes->has_plugin)
		return;
	if (size == sizeof(struct missed_return)) {
		if (hooks_take_missed(&probes->hooks, data))
			channel_lose(&probes->channel);
		return;
	}
	/*
	 * ITEM and USES records come from the same trap as another record, so they do not count
	 * towards the rate.
	 */
	if (size == sizeof(*record) && record->kind != GST_RECORD_ITEM &&
	    record->kind != GST_RECORD_USES)
		rate_limiter_count(&probes->channel.limiter, record->thread, 1);
	was_stuck = gst_hung_threads_note_record(&probes->hung, record->thread);
	skipped = record->caller && !caller_is_app(probes, record->caller);
	/*
	 * Reset the thread's state if it was reported as hung, or if a record that we skip says
	 * that earlier ones were lost.
	 */
	if (was_stuck || (skipped && record->flags & GST_RECORD_AFTER_LOSS))
		probes_unwind(probes, record->thread, record->time, was_stuck,
			      record->flags & GST_RECORD_AFTER_LOSS);
	if (skipped)
		return;
	/* A pipeline that starts now will describe all its elements itself. */
	if (record->kind == GST_RECORD_READY || record->kind == GST_RECORD_START)
		probes_note_pipeline(probes, record->key);
	memcpy(&whole, data, MIN(size, sizeof(whole)));
	probes_add(probes, &whole);
	if (record->kind == GST_RECORD_LINK)
		probes_watch_socket(probes, &whole);
}

/* Elements that pass no buffer, such as a camera that has stopped, would otherwise be unknown. */
static void probes_scan(struct gst_probes *probes, bool last)
{
	const struct gst_scan scan = probes_scanner(probes);

	while (probes->unscanned_count)
		gst_scan_pipeline(&scan, probes->unscanned[--probes->unscanned_count]);
	probes->hung.needs_own_ids = probes->has_plugin;
	gst_hung_threads_look(&probes->hung, &scan, last);
}

static void probes_report_drops(void *context, uint64_t element, uint32_t drops)
{
	probes_add_drops(context, element, drops, clock_now());
}

static void probes_count_drops(struct gst_probes *probes, bool last)
{
	int64_t now = clock_now();

	if (!last && now - probes->sockets_at < SOCKET_PERIOD)
		return;
	probes->sockets_at = now;
	sockets_update(&probes->sockets);
}

static void probes_unload(struct gst_probes *probes)
{
	hooks_release(&probes->hooks);
	channel_close(&probes->channel);
}

static int probes_attach(struct gst_probes *probes, const struct mapping *library,
			 const struct symbols *symbols)
{
	const struct channel_settings settings = { .event_queue = &probes->event_queue,
						   .take = probes_take_record,
						   .context = probes,
						   .size = MIN(probes->buffer, MAX_RING),
						   .budget = probes->budget,
						   .most = BUDGET_ONE_OF_MANY,
						   .rate = probes->rate,
						   .rate_is_per_thread = true,
						   .size_is_capped = probes->buffer >= MAX_RING,
						   .domain = DOMAIN_BPF,
						   .poll_fd = probes->source.fd };
	int err = gst_hooks_find_target(&probes->target, library, symbols) ?:
			  channel_open(&probes->channel, &settings);

	err = err   ?:
		      channel_load(&probes->channel, &gst_image, &probes->target,
				   sizeof(probes->target), &probes->hooks.object);
	probes_find_app(probes);
	sockets_start(&probes->sockets);
	return err ?: gst_hooks_attach(&probes->hooks, library, symbols, &probes->app_hooks);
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

/* A process that is about to load the plugin needs no probes. */
static bool probes_await_plugin(struct gst_probes *probes)
{
	if (!probes->plugin_due)
		probes->plugin_due = clock_now() + PLUGIN_PATIENCE;
	return clock_now() < probes->plugin_due && probes->wants_plugin(probes->pid);
}

/* Attach the probes, still disabled, if the process has loaded GStreamer by now. */
static int probes_look(struct gst_probes *probes, struct error *error)
{
	struct mapping library;
	struct symbols symbols;
	int err;

	probes->look_at = INT64_MAX;
	probes->has_plugin = process_has_plugin(probes->pid);
	if (mapping_find(probes->pid, GST_CORE_LIBRARY, &library) ||
	    (!probes->has_plugin && probes_await_plugin(probes))) {
		probes->look_at = clock_now() + LOOK_PERIOD;
		return 0;
	}
	err = symbols_open(&symbols, mapping_open(&library));
	if (!err) {
		err = probes->has_plugin ?
			      gst_hooks_find_target(&probes->target, &library, &symbols) :
			      probes_attach(probes, &library, &symbols);
		symbols_close(&symbols);
	}
	/* The plugin needs neither the symbols nor a 64-bit process. */
	if (probes->has_plugin)
		return 0;
	if (!err)
		return 0;
	probes_unload(probes);
	return probes_explain(probes, err, error);
}

static void probes_read_ring(struct gst_probes *probes, bool last)
{
	struct epoll_event ready;
	struct error note;

	epoll_wait(probes->source.fd, &ready, 1, 0);
	if (!last)
		channel_enable(&probes->channel);
	if (channel_read(&probes->channel, last)) {
		error_set(&note, 0, "the GStreamer probes of process %d " RATE_LIMITER_ADVICE,
			  probes->pid, units_count(probes->rate).text);
		probes->note(note.text);
	}
	if (probes->has_plugin)
		probes_unload(probes);
}

static int probes_read(struct source *source, const struct event_sink *sink, bool last,
		       struct error *error)
{
	struct gst_probes *probes = container_of(source, struct gst_probes, source);
	bool scans;
	int err;

	if (!last && clock_now() >= probes->look_at && probes_look(probes, error))
		probes->note(error->text);
	if (probes->channel.ring)
		probes_read_ring(probes, last);
	scans = probes->channel.ring || (probes->has_plugin && probes->target.process &&
					 !gst_hung_threads_are_known(&probes->hung));
	source->patience = scans ? 0 : SOURCE_PATIENT;
	if (scans) {
		probes_scan(probes, last);
		probes_count_drops(probes, last);
		probes->scanned_at = clock_now();
	}
	err = event_queue_flush(&probes->event_queue, sink);
	return err ? error_set(error, err, "cannot read the probes: %s", strerror(-err)) : 0;
}

static void probes_close(struct source *source)
{
	struct gst_probes *probes = container_of(source, struct gst_probes, source);

	probes_unload(probes);
	table_release(&probes->other_callers);
	table_release(&probes->pipelines);
	free(probes->unscanned);
	gst_hung_threads_release(&probes->hung);
	sockets_release(&probes->sockets);
	event_queue_release(&probes->event_queue);
	close(source->fd);
	free(probes);
}

bool gst_probes_attached(const struct source *source)
{
	return container_of(source, struct gst_probes, source)->channel.ring;
}

void gst_probes_note_thread(struct source *source, uint32_t thread, int64_t time)
{
	struct gst_probes *probes = container_of(source, struct gst_probes, source);

	/* With probes, these are the library's records, which say nothing of GStreamer's calls. */
	if (!probes->channel.ring && gst_hung_threads_note_record(&probes->hung, thread))
		probes_unwind(probes, thread, MAX(time - 1, probes->scanned_at), true, 0);
}

int gst_probes_open(struct source **source, pid_t pid, int64_t buffer, struct memory_budget *budget,
		    int64_t rate, bool (*wants_plugin)(pid_t pid), note_handler *note,
		    struct error *error)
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
		.hooks = { .pid = pid, .links.group = &probes->channel.links },
		.sockets = { pid, probes_report_drops, probes },
		.buffer = buffer,
		.budget = budget,
		.note = note,
		.rate = rate,
		.wants_plugin = wants_plugin,
	};
	err = probes_look(probes, error);
	if (err)
		probes_close(&probes->source);
	else
		*source = &probes->source;
	return err;
}
