/* SPDX-License-Identifier: MIT */
/* The inside of a stagetrace_trace, and what the command needs beyond the public header. */
#ifndef READER_READER_H
#define READER_READER_H

#include <stagetrace_reader.h>

#include "reader/trace_file.h"

struct reader_entry {
	struct trace_file *file;
	int64_t offset;
};

struct stagetrace_trace {
	struct reader_entry *entries;
	size_t count, capacity;
	struct stagetrace_selection selection; /* with strings of its own */
	bool streams, all;
	size_t slowest;
	const char *const *wanted_spans; /* for chrome_reader_open() */
	struct what_if_request *what_if; /* or NULL */
	struct error error;
	char *warnings;

	/* Set only by the stagetrace command. */
	struct ticker ticker;
	bool colour;
};

/* Add @fd, which it takes over, also after a failure. @keep is an enum trace_file_keep. */
int reader_add(struct stagetrace_trace *trace, int fd, const char *name, unsigned int keep);

/* The two halves of stagetrace_trace_write(). */
int reader_report(struct stagetrace_trace *trace, enum stagetrace_format format, FILE *out);
int reader_export(struct stagetrace_trace *trace, enum stagetrace_format format, FILE *out);

#endif
