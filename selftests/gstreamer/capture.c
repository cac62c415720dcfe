// SPDX-License-Identifier: MIT
/* The command, but it also saves GStreamer's records in the file $CAPTURE, for replay.c. */
#include <stdlib.h>
#include <zlib.h>

#include "model/event.h"

int __real_gst_interpreter_write(void *interpreter, const struct event *events, size_t count);

static gzFile file;
static int64_t last_time;

static void finish(void)
{
	gzclose(file);
}

int __wrap_gst_interpreter_write(void *interpreter, const struct event *events, size_t count)
{
	if (!file) {
		file = gzopen(getenv("CAPTURE"), "wb9");
		atexit(finish);
	}
	/* Each time is stored as the microseconds since the one before, which compress. */
	for (size_t i = 0; i < count; i++) {
		struct event record = events[i];

		if (record.kind < EVENT_RAW)
			continue;
		record.time = last_time ? events[i].time / 1000 - last_time : 0;
		last_time = events[i].time / 1000;
		gzwrite(file, &record, sizeof(record));
	}
	return __real_gst_interpreter_write(interpreter, events, count);
}
