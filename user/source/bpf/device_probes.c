// SPDX-License-Identifier: MIT
/* --v4l2 and --fences: the tracepoints of every device, copied out for interpret/ to read. */
#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "source/bpf/family.h"
#include "source/bpf/links.h"
#include "source/bpf/tracepoint.h"
#include "interpret/fences.h"
#include "interpret/v4l2.h"
#include "uapi/tracepoints.h"

#define RING_SIZE (2 << 20)
#define MAX_TAPS 6
#define MAX_FIELDS 6
#define V4L2_DQBUF (V4L2_GIVEN + 1)
#define V4L2_QBUF (V4L2_GIVEN + 2)

IMAGE_DEFINE(tracepoint);

_Static_assert(sizeof(struct kernel_fence) == TRACEPOINT_OBJECT_SIZE, "it is copied whole");

/* A tracepoint. One without fields is raw. A tracepoint's taps fire in the order of their tags. */
struct tap {
	const char *system, *name;
	const char *program;
	const char *fields[MAX_FIELDS];
};

struct device_probes;

struct kind {
	const char *option, *need;
	void (*take)(struct device_probes *probes, const struct tracepoint_record *record);
	struct tap taps[MAX_TAPS]; /* by tag */
};

struct device_probes {
	struct family family;
	struct host *host;
	const struct kind *kind;
	struct {
		int id, program;
		uint32_t offsets[MAX_FIELDS];
	} taps[MAX_TAPS];
	struct channel channel;
	struct links links;
	uint32_t lost;
	bool taken;
	struct v4l2 v4l2;
	struct fences fences;
};

static uint32_t field_number(const struct device_probes *probes,
			     const struct tracepoint_record *record, int field)
{
	uint32_t value;

	memcpy(&value, record->data + probes->taps[record->tag].offsets[field], sizeof(value));
	return value;
}

/* The low half of such a field says where the string is. One that does not fit is cut. */
static const char *field_text(const struct device_probes *probes,
			      const struct tracepoint_record *record, int field)
{
	uint16_t offset = field_number(probes, record, field);

	return (const char *)record->data + MIN(offset, TRACEPOINT_DATA_SIZE - 1);
}

static void take_v4l2(struct device_probes *probes, const struct tracepoint_record *record)
{
	struct v4l2_call call = { .time = record->time,
				  .process = record->process,
				  .thread = record->thread };

	if (record->tag < V4L2_DQBUF) {
		v4l2_step(&probes->v4l2, record->tag, record->time, record->thread,
			  record->arguments[0], record->arguments[1]);
		return;
	}
	call.minor = (int)field_number(probes, record, 0);
	call.type = field_number(probes, record, 1);
	call.flags = field_number(probes, record, 2);
	call.sequence = field_number(probes, record, 3);
	call.index = field_number(probes, record, 4);
	memcpy(&call.timestamp, record->data + probes->taps[record->tag].offsets[5],
	       sizeof(call.timestamp));
	memcpy(call.thread_name, record->thread_name, sizeof(call.thread_name));
	(record->tag == V4L2_QBUF ? v4l2_give : v4l2_deliver)(&probes->v4l2, &call);
}

static void take_fence(struct device_probes *probes, const struct tracepoint_record *record)
{
	struct fence_sighting seen = { .step = record->tag,
				       .time = record->time,
				       .thread = record->thread };

	if (probes->kind->taps[record->tag].fields[0]) {
		seen.driver = field_text(probes, record, 0);
		seen.timeline = field_text(probes, record, 1);
		seen.context = field_number(probes, record, 2);
		seen.number = field_number(probes, record, 3);
	} else {
		seen.address = record->arguments[0];
		memcpy(&seen.fence, record->object, sizeof(seen.fence));
	}
	fences_take(&probes->fences, &seen);
}

#define V4L2_TAP(name)                                                             \
	{                                                                          \
		"v4l2", name, "on_fields",                                         \
		{                                                                  \
			"minor", "type", "flags", "sequence", "index", "timestamp" \
		}                                                                  \
	}

/* The kernel also defines vb2_v4l2_buf_done and its like, but nothing ever fires them. */
static const struct kind v4l2_kind = {
	"--v4l2",
	"load the video device's driver first",
	take_v4l2,
	{
		[V4L2_QUEUED] = { "vb2", "vb2_buf_queue", "on_two_arguments" },
		[V4L2_DONE] = { "vb2", "vb2_buf_done", "on_two_arguments" },
		[V4L2_TAKEN] = { "vb2", "vb2_dqbuf", "on_two_arguments" },
		[V4L2_GIVEN] = { "vb2", "vb2_qbuf", "on_two_arguments" },
		[V4L2_DQBUF] = V4L2_TAP("v4l2_dqbuf"),
		[V4L2_QBUF] = V4L2_TAP("v4l2_qbuf"),
	},
};

#define FENCE_TAP(name)                                          \
	{                                                        \
		"dma_fence", name, "on_fields",                  \
		{                                                \
			"driver", "timeline", "context", "seqno" \
		}                                                \
	}

static const struct kind fence_kind = {
	"--fences",
	"it needs CONFIG_DMA_SHARED_BUFFER",
	take_fence,
	{
		[FENCE_INIT] = FENCE_TAP("dma_fence_init"),
		[FENCE_PLACED] = { "dma_fence", "dma_fence_init", "on_argument" },
		[FENCE_SIGNALED] = { "dma_fence", "dma_fence_signaled", "on_object" },
		[FENCE_DESTROY] = { "dma_fence", "dma_fence_destroy", "on_argument" },
		[FENCE_WAIT_START] = FENCE_TAP("dma_fence_wait_start"),
		[FENCE_WAIT_END] = FENCE_TAP("dma_fence_wait_end"),
	},
};

static void probes_reset(struct device_probes *probes)
{
	v4l2_reset(&probes->v4l2);
	fences_reset(&probes->fences);
}

static void probes_take(void *context, const void *data, size_t size)
{
	struct device_probes *probes = context;
	struct tracepoint_record record = { 0 };

	memcpy(&record, data, MIN(size, sizeof(record) - 1));
	if (record.lost != probes->lost)
		probes_reset(probes);
	probes->lost = record.lost;
	probes->taken = true;
	probes->kind->take(probes, &record);
}

static int probes_start(struct family *family, struct error *error)
{
	struct device_probes *probes = container_of(family, struct device_probes, family);
	const struct tap *taps = probes->kind->taps;
	int err = 0;

	for (size_t i = 0; !err && i < MAX_TAPS && taps[i].name; i++)
		err = taps[i].fields[0] ?
			      links_add_tracepoint(&probes->links, probes->taps[i].program,
						   probes->taps[i].id) :
			      links_add_raw_tracepoint(&probes->links, probes->taps[i].program,
						       taps[i].name);
	if (err)
		return tracepoint_fail(probes->kind->option, err, error);
	channel_enable(&probes->channel);
	return 0;
}

static void probes_read(struct family *family, bool last)
{
	struct device_probes *probes = container_of(family, struct device_probes, family);

	channel_read(&probes->channel, last);
	if (last)
		probes_reset(probes);
	if (last && probes->fences.unread_errors)
		host_note(
			probes->host,
			"--fences: this kernel's fences have an unknown layout, so jobs that failed count as completed");
	if (last && !probes->taken)
		host_note(probes->host, "%s: no device was at work during the recording",
			  probes->kind->option);
}

static void probes_close(struct family *family)
{
	struct device_probes *probes = container_of(family, struct device_probes, family);

	links_release(&probes->links);
	channel_close(&probes->channel);
	probes_reset(probes);
	v4l2_release(&probes->v4l2);
	free(probes);
}

static int probes_load_tap(struct device_probes *probes, uint32_t tag, struct error *error)
{
	const struct tap *tap = &probes->kind->taps[tag];
	struct tracepoint tracepoint = { tap->system, tap->name, probes->kind->need, { { 0 } } };
	struct bpf_object *object;
	int err;

	for (size_t i = 0; i < MAX_FIELDS; i++) {
		tracepoint.fields[i].name = tap->fields[i];
		tracepoint.fields[i].offset = &probes->taps[tag].offsets[i];
	}
	probes->taps[tag].id = tracepoint_describe(&tracepoint, probes->kind->option, error);
	if (probes->taps[tag].id < 0)
		return probes->taps[tag].id;
	err = channel_load(&probes->channel, &tracepoint_image, &tag, sizeof(tag), &object);
	if (err)
		return tracepoint_fail(probes->kind->option, err, error);
	probes->taps[tag].program = channel_program(object, tap->program);
	return 0;
}

static int probes_open(struct family **family, struct host *host, const struct kind *kind,
		       struct error *error)
{
	struct channel_settings settings = host_channel(host, RING_SIZE);
	struct device_probes *probes = malloc(sizeof(*probes));
	int err;

	if (!probes)
		return error_no_memory(error);
	*probes =
		(struct device_probes){ .family = { probes_start, NULL, probes_read, probes_close },
					.host = host,
					.kind = kind };
	v4l2_init(&probes->v4l2, &host->event_queue);
	fences_init(&probes->fences, &host->event_queue);
	*family = &probes->family;
	settings.take = probes_take;
	settings.context = probes;
	/* A tracepoint is no trap. */
	settings.rate = 0;
	err = channel_open(&probes->channel, &settings);
	if (err)
		return tracepoint_fail(kind->option, err, error);
	for (uint32_t tag = 0; !err && tag < MAX_TAPS && kind->taps[tag].name; tag++)
		err = probes_load_tap(probes, tag, error);
	return err;
}

int v4l2_probes_open(struct family **family, struct host *host, struct error *error)
{
	return probes_open(family, host, &v4l2_kind, error);
}

int fence_probes_open(struct family **family, struct host *host, struct error *error)
{
	return probes_open(family, host, &fence_kind, error);
}
