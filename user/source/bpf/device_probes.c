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
#define MAX_POINTS 6
#define MAX_FIELDS 6
#define V4L2_DQBUF (V4L2_GIVEN + 1)
#define V4L2_QBUF (V4L2_GIVEN + 2)

IMAGE_DEFINE(tracepoint);

_Static_assert(sizeof(struct kernel_fence) == TRACEPOINT_OBJECT_SIZE, "it is copied whole");

/*
 * A tracepoint and its program. One without fields is attached as a raw tracepoint. Several
 * programs on one tracepoint run in the order of their tags.
 */
struct attach_point {
	const char *system, *name;
	const char *program;
	const char *fields[MAX_FIELDS];
};

struct device_probes;

struct kind {
	const char *option, *need;
	void (*take)(struct device_probes *probes, const struct tracepoint_record *record);
	struct attach_point points[MAX_POINTS]; /* by tag */
};

struct device_probes {
	struct family family;
	struct family_shared *shared;
	const struct kind *kind;
	struct {
		int id, program;
		uint32_t offsets[MAX_FIELDS];
	} points[MAX_POINTS];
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

	memcpy(&value, record->data + probes->points[record->tag].offsets[field], sizeof(value));
	return value;
}

/*
 * The low 16 bits of a string's field are the string's offset. A string that does not fit the
 * record is truncated.
 */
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
	memcpy(&call.timestamp, record->data + probes->points[record->tag].offsets[5],
	       sizeof(call.timestamp));
	memcpy(call.thread_name, record->thread_name, sizeof(call.thread_name));
	(record->tag == V4L2_QBUF ? v4l2_give : v4l2_deliver)(&probes->v4l2, &call);
}

static void take_fence(struct device_probes *probes, const struct tracepoint_record *record)
{
	struct fence_record seen = { .step = record->tag,
				     .time = record->time,
				     .thread = record->thread };

	if (probes->kind->points[record->tag].fields[0]) {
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

#define V4L2_POINT(name)                                                           \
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
		[V4L2_DQBUF] = V4L2_POINT("v4l2_dqbuf"),
		[V4L2_QBUF] = V4L2_POINT("v4l2_qbuf"),
	},
};

#define FENCE_POINT(name)                                        \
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
		[FENCE_INIT] = FENCE_POINT("dma_fence_init"),
		[FENCE_PLACED] = { "dma_fence", "dma_fence_init", "on_argument" },
		[FENCE_SIGNALED] = { "dma_fence", "dma_fence_signaled", "on_object" },
		[FENCE_DESTROY] = { "dma_fence", "dma_fence_destroy", "on_argument" },
		[FENCE_WAIT_START] = FENCE_POINT("dma_fence_wait_start"),
		[FENCE_WAIT_END] = FENCE_POINT("dma_fence_wait_end"),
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
	const struct attach_point *points = probes->kind->points;
	int err = 0;

	for (size_t i = 0; !err && i < MAX_POINTS && points[i].name; i++)
		err = points[i].fields[0] ?
			      links_add_tracepoint(&probes->links, probes->points[i].program,
						   probes->points[i].id) :
			      links_add_raw_tracepoint(&probes->links, probes->points[i].program,
						       points[i].name);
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
		family_note(
			probes->shared,
			"--fences: this kernel's fences have an unknown layout, so jobs that failed count as completed");
	if (last && !probes->taken)
		family_note(probes->shared, "%s: no device was at work during the recording",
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

static int probes_load_point(struct device_probes *probes, uint32_t tag, struct error *error)
{
	const struct attach_point *point = &probes->kind->points[tag];
	struct tracepoint tracepoint = {
		point->system, point->name, probes->kind->need, { { 0 } }
	};
	struct bpf_object *object;
	int err;

	for (size_t i = 0; i < MAX_FIELDS; i++) {
		tracepoint.fields[i].name = point->fields[i];
		tracepoint.fields[i].offset = &probes->points[tag].offsets[i];
	}
	probes->points[tag].id = tracepoint_describe(&tracepoint, probes->kind->option, error);
	if (probes->points[tag].id < 0)
		return probes->points[tag].id;
	err = channel_load(&probes->channel, &tracepoint_image, &tag, sizeof(tag), &object);
	if (err)
		return tracepoint_fail(probes->kind->option, err, error);
	probes->points[tag].program = channel_program(object, point->program);
	return 0;
}

static int probes_open(struct family **family, struct family_shared *shared,
		       const struct kind *kind, struct error *error)
{
	struct channel_settings settings = family_channel_settings(shared, RING_SIZE);
	struct device_probes *probes = malloc(sizeof(*probes));
	int err;

	if (!probes)
		return error_no_memory(error);
	*probes =
		(struct device_probes){ .family = { probes_start, NULL, probes_read, probes_close },
					.shared = shared,
					.kind = kind };
	v4l2_init(&probes->v4l2, &shared->event_queue);
	fences_init(&probes->fences, &shared->event_queue);
	*family = &probes->family;
	settings.take = probes_take;
	settings.context = probes;
	/* Unlike a uprobe, a tracepoint does not trap, so it needs no rate limit. */
	settings.rate = 0;
	err = channel_open(&probes->channel, &settings);
	if (err)
		return tracepoint_fail(kind->option, err, error);
	for (uint32_t tag = 0; !err && tag < MAX_POINTS && kind->points[tag].name; tag++)
		err = probes_load_point(probes, tag, error);
	return err;
}

int v4l2_probes_open(struct family **family, struct family_shared *shared, struct error *error)
{
	return probes_open(family, shared, &v4l2_kind, error);
}

int fence_probes_open(struct family **family, struct family_shared *shared, struct error *error)
{
	return probes_open(family, shared, &fence_kind, error);
}
