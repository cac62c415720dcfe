/* SPDX-License-Identifier: MIT */
/* One file or directory in a trace. It does not change once it is open, so traces can share it. */
#ifndef READER_TRACE_FILE_H
#define READER_TRACE_FILE_H

#include <stdatomic.h>

#include "formats/import/chrome_file.h"

/* What to do with a pipe, which can be read only once. */
enum trace_file_keep {
	KEEP_DUMP = 1 << 0, /* copy a dump to a temporary file */
	KEEP_JSON = 1 << 1, /* likewise, for an export to copy events from */
};

struct trace_file {
	atomic_uint users;
	char *name; /* for messages */
	int fd;
	bool is_directory;
	struct input_file input;
	struct chrome_file *json; /* or NULL */
	/* These three are set only for a dump that can seek. */
	char boot_id[40];
	uint32_t recording;
	int64_t start;
};

/* It takes over @fd, also after a failure. */
int trace_file_open(struct trace_file **file, int fd, const char *name, unsigned int keep,
		    struct ticker ticker, struct error *error);

struct trace_file *trace_file_share(struct trace_file *file);
void trace_file_drop(struct trace_file *file);

/* Start to read one that is no directory. @tag and @wanted are for chrome_reader_open(). */
int trace_file_read(const struct trace_file *file, struct trace **trace, uint32_t tag,
		    const char *const *wanted, struct error *error);

static inline bool trace_file_is_pipe(const struct trace_file *file)
{
	return !file->is_directory && !file->json && !file->input.seekable;
}

#endif
