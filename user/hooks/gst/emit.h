/* SPDX-License-Identifier: MIT */
/* Writing the records of uapi/gst_record.h. Any thread may, while someone records. */
#ifndef HOOKS_GST_EMIT_H
#define HOOKS_GST_EMIT_H

#include <gst/gst.h>

#include "sdk/producer.h"
#include "uapi/gst_record.h"

/* What one thread's records have said so far. */
struct emitter {
	guint8 flags; /* for the next */
	guint32 head_epoch; /* the recorder that knows @head, or zero */
	guint8 head[GST_RECORD_HEAD_SIZE];
};

extern __thread struct emitter thread_emitter;

/* Finding it in a plugin takes a call, which the compiler would otherwise repeat at each use. */
static inline struct emitter *emitter_get(void)
{
	struct emitter *emitter = &thread_emitter;

	__asm__("" : "+r"(emitter));
	return emitter;
}

static inline bool emit_done(struct emitter *emitter, bool stored)
{
	emitter->flags = stored ? 0 : GST_RECORD_AFTER_LOSS;
	if (G_UNLIKELY(!stored))
		emitter->head_epoch = 0;
	return stored;
}

static inline bool emit(struct emitter *emitter, enum gst_record_kind kind, guint16 small,
			guint32 id, guint32 arg, gint64 key)
{
	return emit_done(emitter, producer_emit(kind, emitter->flags, small, id, arg, key));
}

/* The same in a tracer's hook, before which GStreamer has read the clock, or after another record.
 */
static inline bool emit_unfenced(struct emitter *emitter, enum gst_record_kind kind, guint16 small,
				 guint32 id, guint32 arg, gint64 key)
{
	return emit_done(emitter,
			 producer_emit_unfenced(kind, emitter->flags, small, id, arg, key));
}

static inline GstMemory *buffer_memory(GstBuffer *buffer)
{
	return buffer && gst_buffer_n_memory(buffer) ? gst_buffer_peek_memory(buffer, 0) : NULL;
}

/* A record that has @buffer, which may be NULL, and whose first memory is @memory. It is unfenced:
 * see above. */
static inline void emit_buffer(struct emitter *emitter, enum gst_record_kind kind, guint32 id,
			       const GstBuffer *buffer, const GstMemory *memory)
{
	gint64 pts = buffer ? (gint64)GST_BUFFER_PTS(buffer) : GST_RECORD_NO_PTS;

	if (buffer && GST_BUFFER_FLAG_IS_SET(buffer, GST_BUFFER_FLAG_DELTA_UNIT))
		emitter->flags |= GST_RECORD_DELTA;
	if (buffer && GST_BUFFER_IS_DISCONT(buffer))
		emitter->flags |= GST_RECORD_DISCONT;
	emit_unfenced(emitter, kind, gst_record_memory_tag((guintptr)memory), id,
		      buffer ? gst_record_tag((guintptr)buffer, pts, GST_BUFFER_OFFSET(buffer)) : 0,
		      pts);
}

/* Whether more than the @holders that we know of have the buffer, or another has its memory. */
static inline bool buffer_is_borrowed(GstBuffer *buffer, GstMemory *memory, int holders)
{
	return memory && (GST_MINI_OBJECT_REFCOUNT_VALUE(buffer) > holders ||
			  GST_MINI_OBJECT_REFCOUNT_VALUE(memory) > 1);
}

void emit_memory(struct emitter *emitter, GstBuffer *buffer, GstMemory *memory, bool borrowed);

/* A record about an element, which may be NULL. */
void emit_about(enum gst_record_kind kind, const GstElement *element, guint32 arg);

/* The first @size bytes of @description, as a record of @kind. Gives whether all were stored. */
bool emit_description(enum gst_record_kind kind, guint32 id,
		      const union gst_description *description, size_t size);

/* This process's id, without a system call. */
guint32 emit_process(void);

#endif
