// SPDX-License-Identifier: MIT
/*
 * Each thread has its own state, so nothing here takes a lock. Only two variables are shared.
 *
 * Any thread increments @generation. That needs no ordering of its own, since a pad's address can
 * only be reused through the allocator's and GStreamer's locks.
 *
 * @reads_pipe says that the process reads a pipe, and is set before the data from that pipe flows.
 */
#include "hooks/gst/link.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "hooks/gst/calls.h"
#include "hooks/gst/describe.h"
#include "hooks/gst/lateness.h"
#include "hooks/gst/mixer.h"
#include "hooks/gst/object.h"
#include "hooks/gst/packet.h"
#include "hooks/gst/shared.h"

/* A thread that uses more links than fit describes them all again. */
#define CACHE_SIZE 512
#define CACHE_LIMIT (CACHE_SIZE * 3 / 4)

/* What is reported of the buffers on a link, beyond the push itself. */
enum extra {
	EXTRA_HEAD = 1 << 0,
	EXTRA_EVERY_HEAD = 1 << 1,
	EXTRA_MEMORY = 1 << 2,
	EXTRA_BORROWED_MEMORY = 1 << 3,
	EXTRA_SHARED = 1 << 4,
	EXTRA_SHARED_ALLOCATOR = 1 << 5, /* unless it is system memory, which the sink will copy */
	EXTRA_USES = 1 << 6,
	EXTRA_LATENESS = 1 << 7,
};

struct link {
	const GstPad *pad, *peer;
	unsigned int extras;
	struct packet_socket socket;
};

struct described {
	guint64 validity; /* the recorder's epoch and the generation */
	unsigned int count;
	/* The bin described last; the bins around it have been described too. */
	const GstObject *bin;
	struct link links[CACHE_SIZE];
};

/* This is too large to be thread-local in every thread, so it is allocated on first use. */
struct streaming {
	struct described described;
	struct calls calls;
};

struct reporter {
	struct streaming *streaming;
	struct lateness lateness;
	struct emitter *emitter;
};

static guint32 generation;
static bool reads_pipe;
static __thread struct reporter reporter;

/* See emitter_get() for the empty asm. */
static inline struct reporter *reporter_get(void)
{
	struct reporter *self = &reporter;

	__asm__("" : "+r"(self));
	if (G_UNLIKELY(!self->emitter))
		self->emitter = emitter_get();
	return self;
}

/* Runs at thread exit, after which another destructor may still push a buffer. */
static void streaming_free(void *streaming)
{
	lateness_cancel(&reporter.lateness);
	reporter.streaming = NULL;
	free(streaming);
}

static GPrivate streaming_owner = G_PRIVATE_INIT(streaming_free);

static bool streaming_get(struct reporter *self)
{
	if (G_UNLIKELY(!self->streaming)) {
		self->streaming = calloc(1, sizeof(*self->streaming));
		g_private_set(&streaming_owner, self->streaming);
	}
	return self->streaming;
}

/*
 * Describe @element, after the bins around it. *@known is a bin that has been described already,
 * and is set to the element's parent.
 */
static bool element_describe(GstElement *element, enum occasion occasion, const GstObject **known,
			     int depth)
{
	g_autoptr(GstObject) parent = depth < GST_RECORD_MAX_BINS ? object_parent(element) : NULL;
	union gst_description description;

	if (parent && !GST_IS_ELEMENT(parent))
		gst_clear_object(&parent);
	if (parent && parent != *known &&
	    !element_describe(GST_ELEMENT_CAST(parent), OCCASION_NEARBY, known, depth + 1))
		return false;
	*known = parent;
	memset(&description, 0, sizeof(description));
	describe_element(element, parent, occasion, &description.element);
	if (description.element.pipe && !element->numsinkpads)
		__atomic_store_n(&reads_pipe, true, __ATOMIC_RELAXED);
	return emit_description(GST_RECORD_ELEMENT, 0, &description, sizeof(description.element));
}

void link_report_element(GstElement *element)
{
	const GstObject *known = NULL;
	int saved = errno;

	element_describe(element, OCCASION_CHANGING, &known, 0);
	errno = saved;
}

static unsigned int sender_extras(GstElement *element)
{
	bool source = !element->numsinkpads;
	unsigned int extras = source ? EXTRA_BORROWED_MEMORY : 0;

	if (__atomic_load_n(&reads_pipe, __ATOMIC_RELAXED) &&
	    (source || object_class_says(element, "Pars")))
		extras |= EXTRA_MEMORY;
	if (source && shared_watch(element))
		extras |= EXTRA_SHARED;
	return extras | (mixer_watch(element) ? EXTRA_USES : 0);
}

static unsigned int receiver_extras(GstElement *element)
{
	if (element->numsrcpads)
		return 0;
	return EXTRA_MEMORY | (shared_watch(element) ? EXTRA_SHARED_ALLOCATOR : 0) |
	       (lateness_is_silent(element) ? EXTRA_LATENESS : 0);
}

static bool link_describe(struct link *link, GstPad *pad, GstBuffer *buffer,
			  const GstObject **known)
{
	g_autoptr(GstPad) peer = object_peer(pad);
	GstPad *from = GST_PAD_IS_SRC(pad) ? pad : peer, *to = from == pad ? peer : pad;
	g_autoptr(GstElement) sender = from ? object_owner(from) : NULL;
	g_autoptr(GstElement) receiver = to ? object_owner(to) : NULL;
	union gst_description description = { .link.process = emit_process() };
	struct gst_link_info *info = &description.link;
	bool pushes = from == pad && !GST_IS_PROXY_PAD(pad);

	if ((sender &&
	     !element_describe(sender, pushes ? OCCASION_PUSHING : OCCASION_NEARBY, known, 0)) ||
	    (receiver && !element_describe(receiver, OCCASION_NEARBY, known, 0)))
		return false;
	if (from)
		describe_end(from, sender, &info->from);
	if (to)
		describe_end(to, receiver, &info->to);
	info->size = buffer ? MIN(gst_buffer_get_size(buffer), G_MAXUINT32) : 0;
	link->extras = describe_caps(pad, info) ? EXTRA_HEAD : 0;
	if (info->traits & GST_LINK_PACKETS)
		link->extras |= EXTRA_EVERY_HEAD;
	if (sender && !info->from.ghost)
		link->extras |= sender_extras(sender);
	if (receiver && !info->to.ghost)
		link->extras |= receiver_extras(receiver);
	packet_watch(&link->socket, pushes ? sender : NULL);
	return emit_description(GST_RECORD_LINK, gst_record_link_id((guintptr)pad), &description,
				sizeof(*info));
}

static inline struct described *described_links(struct reporter *self)
{
	guint64 validity =
		(guint64)producer_epoch() << 32 | __atomic_load_n(&generation, __ATOMIC_RELAXED);
	struct described *described;

	if (!streaming_get(self))
		return NULL;
	described = &self->streaming->described;
	if (G_UNLIKELY(described->validity != validity || described->count == CACHE_LIMIT)) {
		memset(described, 0, sizeof(*described));
		described->validity = validity;
		shared_forget();
	}
	return described;
}

static __attribute__((noinline)) struct link *link_add(struct described *described,
						       struct link *slot, GstPad *pad,
						       const GstPad *peer, GstBuffer *buffer)
{
	struct link link = { .pad = pad, .peer = peer };
	int saved = errno;
	bool whole = link_describe(&link, pad, buffer, &described->bin);

	errno = saved;
	if (!whole) {
		described->bin = NULL;
		return NULL;
	}
	described->count += !slot->pad;
	*slot = link;
	return slot;
}

/* NULL if it could not be described. The recorder then counts its records as lost. */
static inline struct link *link_find(struct reporter *self, GstPad *pad, guint32 id,
				     GstBuffer *buffer)
{
	/* Another thread may unlink the peer at any time, so it is only compared. */
	const GstPad *peer = g_atomic_pointer_get(&pad->peer);
	struct described *described = described_links(self);
	size_t i = id * 0x9e3779b1U / (G_MAXUINT32 / CACHE_SIZE + 1);

	if (G_UNLIKELY(!described))
		return NULL;
	while (described->links[i].pad && described->links[i].pad != pad)
		i = (i + 1) % CACHE_SIZE;
	if (G_LIKELY(described->links[i].pad && described->links[i].peer == peer))
		return &described->links[i];
	return link_add(described, &described->links[i], pad, peer, buffer);
}

/* The head comes last, since it may leave a flag for the record with the buffer. */
static void report_extras(struct emitter *emitter, struct link *link, GstPad *pad,
			  GstBuffer *buffer, GstMemory *memory)
{
	unsigned int extras = link->extras;
	bool borrowed = extras & EXTRA_BORROWED_MEMORY && buffer_is_borrowed(buffer, memory, 1);

	if (extras & EXTRA_USES)
		mixer_report(GST_PAD_PARENT(pad));
	if (!memory)
		return;
	if (borrowed || extras & EXTRA_MEMORY)
		emit_memory(emitter, buffer, memory, borrowed);
	if (extras & EXTRA_SHARED ||
	    (extras & EXTRA_SHARED_ALLOCATOR && !gst_memory_is_type(memory, GST_ALLOCATOR_SYSMEM)))
		shared_report(memory);
	if (extras & EXTRA_HEAD)
		packet_report(emitter, &link->socket, memory, extras & EXTRA_EVERY_HEAD);
}

static void report_unwound(struct reporter *self, unsigned int count)
{
	lateness_cancel(&self->lateness);
	emit(self->emitter, GST_RECORD_UNWIND, 0, count, 0, 0);
}

static inline void reporter_enter(struct reporter *self, GstPad *pad, const void *stack)
{
	unsigned int left = streaming_get(self) ?
				    calls_enter(&self->streaming->calls, pad, (guintptr)stack) :
				    0;

	if (G_UNLIKELY(left))
		report_unwound(self, left);
}

static inline __attribute__((always_inline)) void
reporter_report(struct reporter *self, enum gst_record_kind kind, GstPad *pad, GstBuffer *buffer)
{
	guint32 id = gst_record_link_id((guintptr)pad);
	struct link *link = link_find(self, pad, id, buffer);
	GstMemory *memory = buffer_memory(buffer);

	if (link && link->extras && buffer) {
		if (link->extras & EXTRA_LATENESS && kind == GST_RECORD_PUSH && !self->lateness.pad)
			lateness_begin(&self->lateness, pad);
		report_extras(self->emitter, link, pad, buffer, memory);
	}
	emit_buffer(self->emitter, kind, id, buffer, memory);
}

void link_enter(GstPad *pad, const void *stack)
{
	reporter_enter(reporter_get(), pad, stack);
}

void link_report(enum gst_record_kind kind, GstPad *pad, GstBuffer *buffer)
{
	reporter_report(reporter_get(), kind, pad, buffer);
}

void link_push(GstPad *pad, GstBuffer *buffer, const void *stack)
{
	struct reporter *self = reporter_get();

	reporter_enter(self, pad, stack);
	reporter_report(self, GST_RECORD_PUSH, pad, buffer);
}

void link_report_return(GstPad *pad, GstFlowReturn result, GstBuffer *pulled)
{
	struct reporter *self = reporter_get();
	int left = self->streaming ? calls_leave(&self->streaming->calls, pad) : -1;
	const GstElement *late =
		G_UNLIKELY(self->lateness.pad == pad) ? lateness_end(&self->lateness) : NULL;

	if (left < 0 || !producer_enabled())
		return;
	if (G_UNLIKELY(left))
		report_unwound(self, left);
	if (late)
		emit_about(GST_RECORD_LATE, late, 0);
	emit_buffer(self->emitter, GST_RECORD_RETURN, result, pulled, buffer_memory(pulled));
}

void link_forget_all(void)
{
	__atomic_fetch_add(&generation, 1, __ATOMIC_RELAXED);
}
