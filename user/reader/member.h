/* SPDX-License-Identifier: MIT */
/* One file or directory in a trace. It does not change once it is open, so traces can share it. */
#ifndef READER_MEMBER_H
#define READER_MEMBER_H

#include <stdatomic.h>

#include "formats/import/chrome_file.h"

/* What to do with a pipe, which can be read only once. */
enum member_keep {
	KEEP_DUMP = 1 << 0, /* copy a dump to a temporary file */
	KEEP_JSON = 1 << 1, /* likewise, for an export to copy events from */
};

struct member {
	atomic_uint users;
	char *name; /* for messages */
	int fd;
	bool is_directory;
	struct inlet inlet;
	struct chrome_file *json; /* or NULL */
	/* Of a dump that can seek. */
	char boot_id[40];
	uint32_t recording;
	int64_t start;
};

/* It takes over @fd, also after a failure. */
int member_open(struct member **member, int fd, const char *name, unsigned int keep,
		struct ticker ticker, struct error *error);

struct member *member_share(struct member *member);
void member_drop(struct member *member);

/* Start to read one that is no directory. @tag and @wanted are for chrome_reader_open(). */
int member_read(const struct member *member, struct trace **trace, uint32_t tag,
		const char *const *wanted, struct error *error);

static inline bool member_is_pipe(const struct member *member)
{
	return !member->is_directory && !member->json && !member->inlet.seekable;
}

#endif
