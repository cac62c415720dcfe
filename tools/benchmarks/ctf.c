// SPDX-License-Identifier: MIT
/*
 * ctf <DUMP: write a dump's events as a CTF trace in the current directory, for babeltrace2 to
 * read. The rows are as narrow as those of the simulated cameras can be.
 */
#include <err.h>
#include <stdio.h>
#include <unistd.h>

#include "store/bytes.h"
#include "store/dump_reader.h"

static const char metadata[] =
	"/* CTF 1.8 */\n"
	"typealias integer { size = 8; align = 8; } := u8;\n"
	"typealias integer { size = 16; align = 8; } := u16;\n"
	"typealias integer { size = 64; align = 8; } := u64;\n"
	"trace { major = 1; minor = 8; byte_order = le; };\n"
	"clock { name = monotonic; freq = 1000000000; };\n"
	"typealias integer { size = 64; align = 8; map = clock.monotonic.value; } := time;\n"
	"stream { event.header := struct { time timestamp; }; };\n"
	"event { name = frame; fields := struct {\n"
	"	u64 key; u16 thread; u8 stage; u8 camera; u8 kind;\n"
	"}; };\n";

static void write_row(FILE *out, const struct event *event)
{
	uint8_t row[21] = { [18] = event->stage, event->stream, event->kind };

	le_put(row, event->time, 8);
	le_put(row + 8, event->key, 8);
	le_put(row + 16, event->thread, 2);
	fwrite(row, sizeof(row), 1, out);
}

int main(void)
{
	FILE *description = fopen("metadata", "w"), *rows = fopen("stream", "w");
	const struct event *events;
	struct trace *trace;
	struct error error;
	int count;

	if (!description || !rows)
		err(1, "cannot create the trace");
	if (dump_reader_open(&trace, STDIN_FILENO, "standard input", &error))
		errx(1, "%s", error.text);
	fputs(metadata, description);
	while ((count = trace->read(trace, &events, &error)) > 0)
		for (int i = 0; i < count; i++)
			write_row(rows, &events[i]);
	trace->close(trace);
	return count || fclose(description) || fclose(rows);
}
