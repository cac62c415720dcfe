// SPDX-License-Identifier: MIT
#include "source/bpf/family.h"

#include <stdarg.h>

#include "base/util.h"

void family_note(const struct family_shared *shared, const char *format, ...)
{
	struct error line;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(line.text, sizeof(line.text), format, arguments);
	va_end(arguments);
	shared->settings.note(line.text);
}

void family_mark_late(struct family_shared *shared, int64_t from, int64_t to)
{
	event_queue_gap(&shared->event_queue, DOMAIN_BPF, from, to, 0);
	shared->late_count++;
	shared->longest_late = MAX(shared->longest_late, to - from);
}

struct channel_settings family_channel_settings(struct family_shared *shared, int64_t size)
{
	return (struct channel_settings){ .event_queue = &shared->event_queue,
					  .size = MIN(size, shared->settings.buffer),
					  .budget = shared->settings.budget,
					  .most = BUDGET_ONE_OF_MANY,
					  .size_is_capped = size <= shared->settings.buffer,
					  .rate = shared->settings.options->rate,
					  .domain = DOMAIN_BPF,
					  .poll_fd = shared->poll_fd };
}
