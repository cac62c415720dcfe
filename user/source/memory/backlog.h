/* SPDX-License-Identifier: MIT */
/*
 * A recorder that was held up finds every buffer full, and to take them all in at once would need
 * memory for each process. So it takes only the oldest records of all regions in a pass, and the
 * rest wait in the programs' own buffers, which count what they have no room for.
 */
#ifndef SOURCE_MEMORY_BACKLOG_H
#define SOURCE_MEMORY_BACKLOG_H

#include "source/memory/region_reader.h"

/*
 * Call this after scanning the regions and sampling the clock. It sets @context's horizon so that
 * this pass reads about @most records.
 */
void backlog_plan(struct region_context *context, struct region_reader *readers, size_t most,
		  size_t most_mapped);

/* Unmap the regions' pages if they may add up to over @most bytes. Their contents stay. */
void backlog_trim_mapped(struct region_reader *readers, size_t most);

#endif
