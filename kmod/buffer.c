// SPDX-License-Identifier: GPL-2.0
/* Turns the entries of a device trace buffer into events on our clock. */
#include <linux/bits.h>
#include <linux/mm.h>
#include <linux/slab.h>

#include "buffer.h"
#include "clock.h"
#include "event.h"

struct st_buffer {
	struct st_clock clock;
	u64 last_time; /* of the last entry whose time was converted; a loss would start there */
	struct stagetrace_entry entries[ST_BUFFER_BATCH];
	struct stagetrace_device_event events[ST_BUFFER_BATCH];
};

struct st_buffer *st_buffer_new(const struct stagetrace_description *description, void *context)
{
	struct st_buffer *buffer = kvzalloc(sizeof(*buffer), GFP_KERNEL);

	if (!buffer)
		return NULL;
	buffer->clock.read = description->ops->read_clock;
	buffer->clock.context = context;
	buffer->clock.hz = description->clock_hz;
	buffer->clock.mask = GENMASK_ULL(description->clock_bits - 1, 0);
	return buffer;
}

void st_buffer_start(struct st_buffer *buffer, u64 since)
{
	buffer->last_time = since;
	st_clock_reset(&buffer->clock, since);
	/* If this fails, the first drain tries again. */
	st_clock_sync(&buffer->clock);
}

/* An entry that is invalid, or whose time cannot be converted, is reported as lost. */
static void st_buffer_convert(struct st_buffer *buffer, const struct stagetrace_device_info *info,
			      const struct stagetrace_entry *entry, bool synced,
			      struct stagetrace_device_event *event)
{
	u64 time = 0;
	bool placed = synced && st_clock_map(&buffer->clock, entry->ticks, &time);

	*event = (struct stagetrace_device_event){ .device = info->serial };
	if (placed && entry->kind != STAGETRACE_EVENT_SUBMIT &&
	    st_event_is_valid(info, entry->kind, entry->index, entry->queue)) {
		event->kind = entry->kind;
		event->time = time;
		event->value = entry->value;
		event->queue = entry->kind == STAGETRACE_EVENT_GAUGE ? 0 : entry->queue;
		event->index = entry->index;
	} else {
		event->kind = STAGETRACE_EVENT_LOST;
		event->argument = placed ? time : ktime_get_ns();
		event->time = min(buffer->last_time, event->argument);
		/* Counts are summed, so nonsense from the firmware must not overflow. */
		event->value = entry->kind == STAGETRACE_EVENT_LOST ?
				       clamp_t(s64, entry->value, 1, U32_MAX) :
				       1;
	}
	if (placed)
		buffer->last_time = time;
}

int st_buffer_read(struct st_buffer *buffer, const struct stagetrace_device_info *info,
		   const struct stagetrace_ops *ops, const struct stagetrace_device_event **events)
{
	int count = ops->drain(buffer->clock.context, buffer->entries, ST_BUFFER_BATCH);
	/* Read the clock after the drain, so that every entry is older than the latest reading. */
	bool synced = !st_clock_sync(&buffer->clock);
	int i;

	count = clamp(count, 0, ST_BUFFER_BATCH);
	for (i = 0; i < count; i++)
		st_buffer_convert(buffer, info, &buffer->entries[i], synced, &buffer->events[i]);
	*events = buffer->events;
	return count;
}

u64 st_buffer_last_time(const struct st_buffer *buffer)
{
	return buffer->last_time;
}
