// SPDX-License-Identifier: MIT
#include "hooks/gst/emit.h"

#include <unistd.h>

__thread struct emitter thread_emitter;

/* The epoch changes in the child of a fork. */
guint32 emit_process(void)
{
	static __thread guint32 process, epoch;

	if (G_UNLIKELY(!process || epoch != producer_epoch())) {
		epoch = producer_epoch();
		process = getpid();
	}
	return process;
}

void emit_memory(struct emitter *emitter, GstBuffer *buffer, GstMemory *memory, bool borrowed)
{
	if (borrowed)
		emitter->flags |= GST_RECORD_BORROWED;
	emit(emitter, GST_RECORD_MEMORY, 0, emit_process(), gst_buffer_get_size(buffer),
	     (guintptr)memory);
}

void emit_about(enum gst_record_kind kind, const GstElement *element, guint32 arg)
{
	emit(emitter_get(), kind, 0, emit_process(), arg, (guintptr)element);
}

bool emit_description(enum gst_record_kind kind, guint32 id,
		      const union gst_description *description, size_t size)
{
	struct emitter *emitter = emitter_get();

	for (size_t i = 0; i < size / sizeof(struct gst_chunk); i++) {
		const struct gst_chunk *chunk = &description->chunks[i];

		if ((chunk->key || chunk->id || chunk->arg) &&
		    !emit(emitter, GST_RECORD_CHUNK, i, chunk->id, chunk->arg, chunk->key))
			return false;
	}
	return emit(emitter, kind, 0, id, 0, 0);
}
