// SPDX-License-Identifier: MIT
#include "source/bpf/gst_records.h"

#include <string.h>

/*
 * One probe record becomes several events. The flags are cleared here so that only the first has
 * GST_RECORD_AFTER_LOSS.
 */
static void add(struct event_queue *event_queue, struct event *next, uint8_t kind, uint8_t flags,
		uint16_t small, struct gst_chunk fields)
{
	next->kind = kind;
	next->flags |= flags;
	next->stage = small;
	next->key = fields.key;
	next->stream = fields.id;
	next->arg = fields.arg;
	event_queue_add(event_queue, *next);
	next->flags = 0;
}

void gst_records_add(struct event_queue *event_queue, uint32_t process,
		     const struct gst_probe_record *record,
		     const union gst_description *description)
{
	struct event next = { .time = record->time,
			      .thread = record->thread,
			      .flags = record->flags & GST_RECORD_AFTER_LOSS };

	for (size_t i = 0; description && i < ARRAY_SIZE(description->chunks); i++) {
		struct gst_chunk chunk = description->chunks[i];

		if (chunk.key || chunk.id || chunk.arg)
			add(event_queue, &next, GST_RECORD_CHUNK, 0, i, chunk);
	}
	if (record->extras & GST_PROBE_MEMORY)
		add(event_queue, &next, GST_RECORD_MEMORY, record->flags & GST_RECORD_BORROWED, 0,
		    (struct gst_chunk){ (int64_t)record->memory, process, record->size });
	if (record->extras & GST_PROBE_HEAD) {
		struct gst_chunk head = { 0 };

		memcpy(&head.key, record->head, sizeof(head.key));
		memcpy(&head.arg, record->head + sizeof(head.key), sizeof(head.arg));
		add(event_queue, &next, GST_RECORD_HEAD, 0, 0, head);
	}
	add(event_queue, &next, record->kind,
	    record->flags & ~(GST_RECORD_AFTER_LOSS | GST_RECORD_BORROWED),
	    gst_record_memory_tag(record->memory),
	    (struct gst_chunk){ record->key, record->id, record->arg });
}
