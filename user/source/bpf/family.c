// SPDX-License-Identifier: MIT
#include "source/bpf/family.h"

#include <stdarg.h>

#include "base/util.h"

void host_note(const struct host *host, const char *format, ...)
{
	struct error line;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(line.text, sizeof(line.text), format, arguments);
	va_end(arguments);
	host->settings.note(line.text);
}

void host_late(struct host *host, int64_t from, int64_t to)
{
	event_queue_gap(&host->event_queue, DOMAIN_BPF, from, to, 0);
	host->late_count++;
	host->longest_late = MAX(host->longest_late, to - from);
}

struct channel_settings host_channel(struct host *host, int64_t size)
{
	return (struct channel_settings){ .event_queue = &host->event_queue,
					  .size = MIN(size, host->settings.buffer),
					  .budget = host->settings.budget,
					  .most = BUDGET_ONE_OF_MANY,
					  .size_is_capped = size <= host->settings.buffer,
					  .rate = host->settings.options->rate,
					  .domain = DOMAIN_BPF,
					  .poll_fd = host->poll_fd };
}
