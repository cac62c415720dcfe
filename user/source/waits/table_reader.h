/* SPDX-License-Identifier: MIT */
/* The recorder's side of uapi/wait_table.h. The program may be hostile, so all is checked here. */
#ifndef SOURCE_WAITS_TABLE_READER_H
#define SOURCE_WAITS_TABLE_READER_H

#include <stdbool.h>
#include <sys/types.h>

#include "uapi/wait_table.h"

struct table_reader {
	struct wait_table *table; /* NULL while there is none */
	int fd;
	uint32_t thread_offset;
	uint32_t next; /* the number of the next record */
	int64_t stuck_since; /* when that record was first found unfinished, or zero */
	uint32_t lease;
	uint64_t lost; /* records lost; the caller reports and clears this */
};

/* Look for the table of @pid. Gives whether there is one now. */
bool table_reader_open(struct table_reader *reader, pid_t pid);

/* Turn the hooks off, and let go. There need be no table. */
void table_reader_close(struct table_reader *reader);

/* False once the program has exited, or replaced itself. */
bool table_reader_is_alive(const struct table_reader *reader);

/*
 * Renew the lease that keeps the hooks on. False if it had run out since the last call, so that
 * they had turned themselves off.
 */
bool table_reader_renew(struct table_reader *reader, int64_t now);

/*
 * Visit the new records that make sense, and count the others as lost. Those behind an unfinished
 * one are left for a later call, unless this is the @last.
 */
void table_reader_drain(struct table_reader *reader, bool last,
			void (*visit)(void *context, const struct wait_record *record),
			void *context);

/* A copy of the slot of @thread, an id in the program's namespace. False if it shows no wait. */
bool table_reader_slot(const struct table_reader *reader, uint32_t thread, struct wait_slot *slot);

#endif
