// SPDX-License-Identifier: MIT
#include "source/gst/output.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/util.h"

bool gst_output_check(struct gst_output *output, int result)
{
	if (result < 0 && !output->error)
		output->error = result;
	return result >= 0;
}

void *gst_output_allocate(struct gst_output *output, size_t size)
{
	void *memory = calloc(1, size);

	gst_output_check(output, memory ? 0 : -ENOMEM);
	return memory;
}

int gst_output_flush(struct gst_output *output)
{
	if (output->count && !output->error)
		output->error =
			output->next.write(output->next.context, output->events, output->count);
	output->count = 0;
	return output->error;
}

static void output_append(struct gst_output *output, const struct event *event)
{
	output->events[output->count++] = *event;
	if (output->count == ARRAY_SIZE(output->events))
		gst_output_flush(output);
}

void gst_output_lose(struct gst_output *output)
{
	output_append(output, &(struct event){ .kind = EVENT_GAP,
					       .time = output->now,
					       .key = output->now,
					       .arg = 1,
					       .stream = DOMAIN_ALL });
}

void gst_output_add(struct gst_output *output, const struct event *event)
{
	if (event->stage == (uint32_t)GST_STAGE_REFUSED)
		gst_output_lose(output);
	else
		output_append(output, event);
}

int gst_output_stage(struct gst_output *output, const char *pipeline, const char *module,
		     const char *process, uint32_t flags, uint8_t domain)
{
	int stage = names_stage(output->names, pipeline, module, process, flags, domain);

	return stage != -ENOSPC && gst_output_check(output, stage) ? stage : GST_STAGE_REFUSED;
}

uint32_t gst_output_stream(struct gst_output *output, const char *first, const char *separator,
			   const char *second)
{
	char name[NAMES_MAX_LENGTH + 1];
	int stream;

	snprintf(name, sizeof(name), "%s%s%s", first, separator, second);
	stream = names_stream(output->names, name);
	return gst_output_check(output, stream) ? stream : 0;
}
