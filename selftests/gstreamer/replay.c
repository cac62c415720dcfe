// SPDX-License-Identifier: MIT
/* replay RECORDS >DUMP: interpret the records that capture.c has saved. */
#include <err.h>
#include <unistd.h>
#include <zlib.h>

#include "base/util.h"
#include "interpret/gst/interpreter.h"
#include "store/dump_writer.h"

int main(int argc, char **argv)
{
	gzFile file = argc == 2 ? gzopen(argv[1], "rb") : NULL;
	struct trace_info info = { .start.monotonic = NS_PER_S };
	struct clock_pair now = info.start;
	struct gst_interpreter *interpreter;
	struct dump_writer *writer;
	struct names names = { 0 };
	struct event record;
	struct error error;
	int result = 0;

	if (!file)
		errx(2, "usage: replay RECORDS >DUMP");
	if (dump_writer_open(&writer, STDOUT_FILENO, &names, &info,
			     &(struct dump_options){ .wait = true }, &error))
		errx(1, "%s", error.text);
	interpreter = gst_interpreter_new(&names, (struct event_sink){ dump_writer_write, writer });
	while (!result && gzread(file, &record, sizeof(record)) == sizeof(record)) {
		record.time = now.monotonic += record.time * NS_PER_US;
		result = gst_interpreter_advance(interpreter, now.monotonic) ?:
				 gst_interpreter_write(interpreter, &record, 1);
	}
	if (result || gst_interpreter_finish(interpreter, now.monotonic))
		errx(1, "cannot interpret %s", argv[1]);
	if (dump_writer_close(writer, now, &error))
		errx(1, "%s", error.text);
	gst_interpreter_free(interpreter);
	names_release(&names);
	gzclose(file);
	return 0;
}
