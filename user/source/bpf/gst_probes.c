// SPDX-License-Identifier: MIT
#include "source/bpf/gst_probes.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/util.h"
#include "model/clock.h"
#include "source/bpf/mapping.h"
#include "source/bpf/symbols.h"
#include "uapi/gst_probes.h"

#define LIBRARY "libgstreamer-*1.0.so*"
#define PLUGIN "libgststagetrace.so"
#define GHOST_FUNCTION "gst_proxy_pad_iterate_internal_links_default"

/* A BPF ring is resident from the start. This much holds what uprobes can produce in 200 ms. */
#define MAX_RING (8 << 20)
#define LOOK_PERIOD (200 * NS_PER_MS)

__asm__(".pushsection .rodata\n"
	".balign 8\n"
	"gst_object: .incbin \"gst.bpf.o\"\n"
	"gst_object_end:\n"
	".popsection");
extern const char gst_object[] __attribute__((visibility("hidden")));
extern const char gst_object_end[] __attribute__((visibility("hidden")));

/* Each one is a trap in the traced process, so there are as few as will do. */
static const struct hook {
	const char *function;
	const char *program;
	bool on_return;
} hooks[] = {
	{ "gst_pad_push", "on_push", false },
	{ "gst_pad_push", "on_return", true },
	{ "gst_pad_push_list", "on_push_list", false },
	{ "gst_pad_push_list", "on_return", true },
	{ "gst_pad_pull_range", "on_pull", false },
	{ "gst_pad_pull_range", "on_return", true },
	{ "gst_pad_push_event", "on_event", false },
	{ "gst_clock_id_wait", "on_sleep", false },
	{ "gst_clock_id_wait", "on_wake", true },
	{ "gst_element_change_state", "on_state", false },
};

struct gst_probes {
	struct source source;
	pid_t pid;
	int64_t buffer;
	note_handler *note;
	int64_t look_at; /* when to look for GStreamer again; INT64_MAX for never */

	struct bpf_object *object;
	struct bpf_link *links[ARRAY_SIZE(hooks)];
	struct ring_buffer *ring;
	struct gst_probe_control *control;

	const struct event_sink *sink; /* during a read */
	uint64_t lost;
	int64_t read_at;
};

static int probes_take_record(void *context, void *data, size_t size)
{
	const struct event_sink *sink = ((struct gst_probes *)context)->sink;
	const struct gst_probe_link *whole = data;
	const struct gst_probe_record *record = data;
	struct event events[ARRAY_SIZE(whole->link.chunks) + 1];
	size_t count = 0;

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
	return sink->write(sink->context, events, count);
}

static void probes_detach(struct gst_probes *probes)
{
	for (size_t i = 0; i < ARRAY_SIZE(hooks); i++) {
		bpf_link__destroy(probes->links[i]);
		probes->links[i] = NULL;
	}
}

static void probes_unload(struct gst_probes *probes)
{
	probes_detach(probes);
	ring_buffer__free(probes->ring);
	if (probes->control)
		munmap(probes->control, sizeof(*probes->control));
	bpf_object__close(probes->object);
	probes->ring = NULL;
	probes->control = NULL;
	probes->object = NULL;
	probes->source.fd = -1;
}

static int probes_load(struct gst_probes *probes)
{
	uint32_t size = getpagesize();
	struct bpf_map *ring;
	void *control;
	int err;

	while (size * 2 <= MIN(probes->buffer, MAX_RING))
		size *= 2;
	libbpf_set_print(NULL);
	probes->object = bpf_object__open_mem(gst_object, gst_object_end - gst_object, NULL);
	if (!probes->object)
		return -errno;
	ring = bpf_object__find_map_by_name(probes->object, "ring");
	err = bpf_map__set_max_entries(ring, size) ?: bpf_object__load(probes->object);
	if (err)
		return err;

	control = mmap(NULL, sizeof(*probes->control), PROT_READ | PROT_WRITE, MAP_SHARED,
		       bpf_object__find_map_fd_by_name(probes->object, "control"), 0);
	if (control == MAP_FAILED)
		return -errno;
	probes->control = control;
	probes->control->process = probes->pid;
	probes->ring = ring_buffer__new(bpf_map__fd(ring), probes_take_record, probes, NULL);
	if (!probes->ring)
		return -errno;
	probes->source.fd = ring_buffer__epoll_fd(probes->ring);
	return 0;
}

static int probes_attach(struct gst_probes *probes, const struct mapping *library,
			 const struct symbols *symbols)
{
	int64_t offset = symbols_find(symbols, GHOST_FUNCTION);

	probes->control->ghost_function = library->bias + offset;
	for (size_t i = 0; i < ARRAY_SIZE(hooks) && offset >= 0; i++) {
		offset = symbols_find(symbols, hooks[i].function);
		if (offset < 0)
			break;
		probes->links[i] = bpf_program__attach_uprobe(
			bpf_object__find_program_by_name(probes->object, hooks[i].program),
			hooks[i].on_return, probes->pid, library->path, offset);
		if (!probes->links[i])
			return -errno;
	}
	return offset < 0 ? -ENOEXEC : 0;
}

static int probes_explain(const struct gst_probes *probes, int err, struct error *error)
{
	const char *cause = strerror(-err);

	if (err == -EPERM || err == -EACCES)
		cause = "eBPF needs root; use sudo";
	else if (err == -ENOEXEC)
		cause = "its libgstreamer is not a 64-bit GStreamer 1.x";
	else if (err == -ENOSYS)
		cause = "this kernel lacks CONFIG_BPF_SYSCALL";
	else if (access("/sys/bus/event_source/devices/uprobe", F_OK))
		cause = "this kernel lacks CONFIG_UPROBE_EVENTS";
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
	err = symbols_open(&symbols, library.path);
	if (err)
		return probes_explain(probes, err, error);
	err = probes_load(probes) ?: probes_attach(probes, &library, &symbols);
	symbols_close(&symbols);
	if (!err)
		return 0;
	probes_unload(probes);
	return probes_explain(probes, err, error);
}

/* The ring counts no failures itself, and cannot say where they fell: some time since the last
 * read. */
static int probes_report_loss(struct gst_probes *probes, int64_t since)
{
	uint64_t lost = __atomic_load_n(&probes->control->lost, __ATOMIC_RELAXED) - probes->lost;
	struct event gap = { .time = since,
			     .key = clock_now(),
			     .arg = (int64_t)lost,
			     .stream = DOMAIN_BPF,
			     .kind = EVENT_GAP };

	probes->lost += lost;
	return lost ? probes->sink->write(probes->sink->context, &gap, 1) : 0;
}

static int probes_read(struct source *source, const struct event_sink *sink, bool last,
		       struct error *error)
{
	struct gst_probes *probes = container_of(source, struct gst_probes, source);
	int64_t since = probes->read_at;
	int err;

	if (!last && clock_now() >= probes->look_at && probes_look(probes, error))
		probes->note(error->text);
	if (!probes->ring)
		return 0;
	probes->read_at = clock_now();
	__atomic_store_n(&probes->control->enabled, !last, __ATOMIC_RELAXED);

	probes->sink = sink;
	err = ring_buffer__consume(probes->ring);
	if (err >= 0)
		err = probes_report_loss(probes, since);
	return err ? error_set(error, err, "cannot read the probes: %s", strerror(-err)) : 0;
}

static void probes_close(struct source *source)
{
	struct gst_probes *probes = container_of(source, struct gst_probes, source);

	probes_unload(probes);
	free(probes);
}

bool gst_probes_attached(const struct source *source)
{
	return container_of(source, struct gst_probes, source)->ring;
}

int gst_probes_open(struct source **source, pid_t pid, int64_t buffer, note_handler *note,
		    struct error *error)
{
	struct gst_probes *probes = malloc(sizeof(*probes));
	int err;

	if (!probes)
		return error_no_memory(error);
	*probes = (struct gst_probes){
		.source = { .read = probes_read, .close = probes_close, .fd = -1 },
		.pid = pid,
		.buffer = buffer,
		.note = note,
		.read_at = clock_now()
	};
	err = probes_look(probes, error);
	if (err)
		free(probes);
	else
		*source = &probes->source;
	return err;
}
