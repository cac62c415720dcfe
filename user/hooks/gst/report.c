// SPDX-License-Identifier: MIT
/*
 * Each thread has its own state, so nothing here takes a lock. The one shared word is the
 * generation, which any thread increments. It needs no ordering of its own: a pad's address can
 * only be reused through the allocator's and GStreamer's locks.
 */
#include "hooks/gst/report.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "hooks/gst/describe.h"
#include "hooks/gst/lateness.h"
#include "sdk/producer.h"

/* A thread that uses more links than fit describes them all again. */
#define CACHE_SIZE 512
#define CACHE_LIMIT (CACHE_SIZE * 3 / 4)

struct link {
	const GstPad *pad, *peer;
	bool silent; /* see lateness.h */
};

struct described {
	guint64 validity; /* the recorder's epoch and the generation */
	unsigned int count;
	struct link links[CACHE_SIZE];
};

struct reporter {
	struct described *described;
	struct lateness lateness;
	guint8 flags;
};

static guint32 generation;
static __thread struct reporter reporter;

/* Finding it in a plugin takes a call, which the compiler would otherwise repeat at each use. */
static inline struct reporter *reporter_get(void)
{
	struct reporter *self = &reporter;

	__asm__("" : "+r"(self));
	return self;
}

/* Runs at thread exit, after which another destructor may still push a buffer. */
static void described_free(void *described)
{
	reporter.described = NULL;
	free(described);
}

static GPrivate described_owner = G_PRIVATE_INIT(described_free);

static inline bool emit(struct reporter *self, enum gst_record_kind kind, guint16 small, guint32 id,
			guint32 arg, gint64 key)
{
	bool stored = producer_emit(kind, self->flags, small, id, arg, key);

	self->flags = stored ? 0 : GST_RECORD_AFTER_LOSS;
	return stored;
}

static inline void emit_buffer(struct reporter *self, enum gst_record_kind kind, guint32 id,
			       const GstBuffer *buffer)
{
	gint64 pts = buffer ? (gint64)GST_BUFFER_PTS(buffer) : GST_RECORD_NO_PTS;

	emit(self, kind, 0, id,
	     buffer ? gst_record_tag((guintptr)buffer, pts, GST_BUFFER_OFFSET(buffer)) : 0, pts);
}

static bool emit_description(struct reporter *self, GstPad *pad, guint32 id)
{
	union gst_link_chunks link;

	describe_link(pad, &link.info);
	for (size_t i = 0; i < G_N_ELEMENTS(link.chunks); i++) {
		const struct gst_chunk *chunk = &link.chunks[i];

		if ((chunk->key || chunk->id || chunk->arg) &&
		    !emit(self, GST_RECORD_CHUNK, i, chunk->id, chunk->arg, chunk->key))
			return false;
	}
	return emit(self, GST_RECORD_LINK, 0, id, 0, 0);
}

static struct described *described_links(struct reporter *self)
{
	guint64 validity =
		(guint64)producer_epoch() << 32 | __atomic_load_n(&generation, __ATOMIC_RELAXED);
	struct described *described = self->described;

	if (G_UNLIKELY(!described)) {
		described = self->described = calloc(1, sizeof(*described));
		if (!described)
			return NULL;
		g_private_set(&described_owner, described);
	}
	if (G_UNLIKELY(described->validity != validity || described->count == CACHE_LIMIT)) {
		memset(described, 0, sizeof(*described));
		described->validity = validity;
	}
	return described;
}

/* Gives whether the link leads to a sink that is silent about lateness. */
static inline bool ensure_described(struct reporter *self, GstPad *pad, guint32 id)
{
	/* Another thread may unlink the peer at any time, so it is only compared. */
	const GstPad *peer = g_atomic_pointer_get(&pad->peer);
	struct described *described = described_links(self);
	size_t i = id * 0x9e3779b1U / (G_MAXUINT32 / CACHE_SIZE + 1);

	if (!described) {
		emit_description(self, pad, id);
		return false;
	}
	while (described->links[i].pad && described->links[i].pad != pad)
		i = (i + 1) % CACHE_SIZE;
	if (G_LIKELY(described->links[i].pad && described->links[i].peer == peer))
		return described->links[i].silent;
	if (!emit_description(self, pad, id))
		return false;
	described->count += !described->links[i].pad;
	described->links[i] = (struct link){ pad, peer, lateness_is_silent(pad) };
	return described->links[i].silent;
}

void report_plain(enum gst_record_kind kind, guint32 id, gint64 key)
{
	emit(reporter_get(), kind, 0, id, 0, key);
}

void report_link(enum gst_record_kind kind, GstPad *pad, GstBuffer *buffer)
{
	struct reporter *self = reporter_get();
	guint32 id = gst_record_link_id((guintptr)pad);

	if (G_UNLIKELY(ensure_described(self, pad, id)) && kind == GST_RECORD_PUSH &&
	    !self->lateness.pad)
		lateness_begin(&self->lateness, pad);
	emit_buffer(self, kind, id, buffer);
}

void report_return(GstPad *pad, GstFlowReturn result, GstBuffer *pulled)
{
	struct reporter *self = reporter_get();
	guintptr late = G_UNLIKELY(self->lateness.pad == pad) ? lateness_end(&self->lateness) : 0;

	if (!producer_enabled())
		return;
	if (late)
		report_plain(GST_RECORD_LATE, getpid(), (gint64)late);
	emit_buffer(self, GST_RECORD_RETURN, result, pulled);
}

void report_take(const GstBuffer *buffer)
{
	emit_buffer(reporter_get(), GST_RECORD_TAKE, getpid(), buffer);
}

void report_forget_links(void)
{
	__atomic_fetch_add(&generation, 1, __ATOMIC_RELAXED);
}
