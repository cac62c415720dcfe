/* SPDX-License-Identifier: MIT */
/* Writing the records of uapi/gst_record.h. Any thread may, while someone records. */
#ifndef HOOKS_GST_EMIT_H
#define HOOKS_GST_EMIT_H

#include <gst/gst.h>

#include "sdk/producer.h"
#include "uapi/gst_record.h"

/* What one thread's records have said so far. */
struct emitter {
	guint8 flags; /* the flags for the next record */
	guint32 head_epoch; /* the epoch of the recorder that has been sent @head, or zero */
	guint8 head[GST_RECORD_HEAD_SIZE];
};

extern __thread struct emitter thread_emitter;

/*
 * In a plugin, getting a thread-local's address takes a call. The empty asm stops the compiler from
 * repeating that call at each use.
 */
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

/*
 * Like emit(), but through producer_emit_unfenced(). It is for a record that only adds to the
 * thread's next one, so that its own time does not matter.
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

/* Emit a record about @buffer, which may be NULL, and whose first memory is @memory. */
static inline void emit_buffer(struct emitter *emitter, enum gst_record_kind kind, guint32 id,
			       const GstBuffer *buffer, const GstMemory *memory)
{
	gint64 pts = buffer ? (gint64)GST_BUFFER_PTS(buffer) : GST_RECORD_NO_PTS;

	if (buffer && GST_BUFFER_FLAG_IS_SET(buffer, GST_BUFFER_FLAG_DELTA_UNIT))
		emitter->flags |= GST_RECORD_DELTA;
	if (buffer && GST_BUFFER_IS_DISCONT(buffer))
		emitter->flags |= GST_RECORD_DISCONT;
	emit(emitter, kind, gst_record_memory_tag((guintptr)memory), id,
	     buffer ? gst_record_tag((guintptr)buffer, pts, GST_BUFFER_OFFSET(buffer)) : 0, pts);
}

/*
 * Whether the buffer has more references than the @holders that we know of, or shares its memory
 * with another buffer.
 */
static inline bool buffer_is_borrowed(GstBuffer *buffer, GstMemory *memory, int holders)
{
	return memory && (GST_MINI_OBJECT_REFCOUNT_VALUE(buffer) > holders ||
			  GST_MINI_OBJECT_REFCOUNT_VALUE(memory) > 1);
}

void emit_memory(struct emitter *emitter, GstBuffer *buffer, GstMemory *memory, bool borrowed);

/* A record about an element, which may be NULL. */
void emit_about(enum gst_record_kind kind, const GstElement *element, guint32 arg);

/*
 * Emit the first @size bytes of @description in chunks, and then a record of @kind. Returns whether
 * all were stored.
 */
bool emit_description(enum gst_record_kind kind, guint32 id,
		      const union gst_description *description, size_t size);

/* This process's id, without a system call. */
guint32 emit_process(void);

#endif
