// SPDX-License-Identifier: MIT
#include "formats/export/cnstream_writer.h"

#include <errno.h>
#include <stdlib.h>

#include "base/array.h"
#include "formats/export/number_writer.h"
#include "formats/import/chrome_file.h"
#include "formats/json.h"

/* A cache of names that have been escaped for JSON, by their ids. They are used without quotes. */
struct texts {
	char **list;
	size_t capacity;
};

struct cnstream_writer {
	const struct names *names;
	struct window window;
	const char *pipeline; /* the first to have a frame */
	struct texts modules, processes, streams;
	bool started;
	int status;
	struct number_writer numbers;
};

static const char *text_get(struct texts *texts, size_t id, const char *prefix, const char *name)
{
	char whole[2 * NAMES_MAX_LENGTH + 2];

	if (array_reserve(texts->list, texts->capacity, id + 1))
		return NULL;
	if (!texts->list[id]) {
		snprintf(whole, sizeof(whole), "%s%s%s", prefix ?: "", prefix ? "/" : "", name);
		texts->list[id] = json_quote(whole);
		if (!texts->list[id])
			return NULL;
		*strrchr(texts->list[id], '"') = 0;
	}
	return texts->list[id] + 1;
}

struct identity {
	const char *module, *process, *stream;
	int64_t key;
};

static void put_event(struct cnstream_writer *writer, const struct identity *identity, bool ends,
		      int64_t time)
{
	struct number_writer *numbers = &writer->numbers;

	number_writer_make_room(numbers);
	number_writer_text(numbers, writer->started ? ",{\"name\":\"" : "{\"name\":\"");
	writer->started = true;
	number_writer_text(numbers, identity->process);
	if (ends) {
		number_writer_text(numbers, "\",\"ph\":\"e\",\"args\":{\"stream_name\":\"");
		number_writer_text(numbers, identity->stream);
		number_writer_text(numbers, "\",\"timestamp\":");
		number_writer_signed(numbers, identity->key);
		number_writer_text(numbers, "},\"ts\":");
	} else {
		number_writer_text(numbers, "\",\"ph\":\"b\",\"ts\":");
	}
	number_writer_signed(numbers, time / NS_PER_US);
	number_writer_text(numbers, ",\"pid\":\"");
	number_writer_text(numbers, identity->module);
	number_writer_text(numbers, "\",\"cat\":\"");
	number_writer_text(numbers, identity->stream);
	number_writer_text(numbers, "_");
	number_writer_text(numbers, identity->module);
	number_writer_text(numbers, "_");
	number_writer_text(numbers, identity->process);
	number_writer_text(numbers, "\",\"id\":");
	number_writer_signed(numbers, identity->key);
	number_writer_text(numbers, "}");
}

/* The format has room for only one pipeline, so modules of any other are named PIPELINE/MODULE. */
static bool identity_find(struct cnstream_writer *writer, const struct visit *frame,
			  struct identity *identity)
{
	const struct stage_name *stage = &writer->names->stages[frame->stage];
	bool known = frame->stage < writer->modules.capacity && writer->modules.list[frame->stage];
	const char *prefix = NULL;

	writer->pipeline = writer->pipeline ?: stage->pipeline;
	if (!known && strcmp(writer->pipeline, stage->pipeline) != 0)
		prefix = stage->pipeline;
	identity->module = text_get(&writer->modules, frame->stage, prefix,
				    stage->module ?: CNSTREAM_PIPELINE);
	identity->process = text_get(&writer->processes, frame->stage, NULL, stage->process);
	identity->stream = text_get(&writer->streams, frame->stream, NULL,
				    writer->names->streams[frame->stream]);
	identity->key = frame->key;
	return identity->module && identity->process && identity->stream;
}

/*
 * The format has no event for a drop: readers take a begin without an end for one. So a frame whose
 * fate is unknown is left out, or the tracer's own loss would look like a drop.
 */
void cnstream_writer_see(void *context, const struct visit *frame)
{
	struct cnstream_writer *writer = context;
	bool later = frame->fate == FRAME_ONGOING || frame->end > writer->window.to;
	struct identity identity;

	if (frame->fate == FRAME_UNKNOWN ||
	    (later ? frame->begin > writer->window.to : frame->end <= writer->window.from))
		return;
	if (!identity_find(writer, frame, &identity)) {
		writer->status = -ENOMEM;
		return;
	}
	if (frame->timed || frame->fate == FRAME_DROPPED)
		put_event(writer, &identity, false, frame->begin);
	if (frame->fate == FRAME_COMPLETED && !later)
		put_event(writer, &identity, true, frame->end);
}

int cnstream_writer_finish(struct cnstream_writer *writer)
{
	number_writer_make_room(&writer->numbers);
	number_writer_text(&writer->numbers, "]\n");
	number_writer_flush(&writer->numbers);
	return writer->status;
}

struct cnstream_writer *cnstream_writer_new(FILE *out, const struct names *names,
					    struct window window)
{
	struct cnstream_writer *writer = calloc(1, sizeof(*writer));

	if (!writer)
		return NULL;
	writer->names = names;
	writer->window = window;
	writer->numbers.out = out;
	number_writer_text(&writer->numbers, "[");
	return writer;
}

static void texts_release(struct texts *texts)
{
	for (size_t i = 0; i < texts->capacity; i++)
		free(texts->list[i]);
	free(texts->list);
}

void cnstream_writer_free(struct cnstream_writer *writer)
{
	if (!writer)
		return;
	texts_release(&writer->modules);
	texts_release(&writer->processes);
	texts_release(&writer->streams);
	free(writer);
}
