// SPDX-License-Identifier: MIT
#include "source/bpf/remote.h"

#include <stdlib.h>
#include <string.h>

#include "base/proc_memory.h"
#include "base/util.h"

/* No machine has smaller pages. */
#define PAGE 4096
#define MAX_PAGES 1024

struct page {
	bool exists;
	char bytes[PAGE];
};

static const struct page *page_get(struct remote *remote, uint64_t start)
{
	struct page *page = table_get(&remote->pages, start);

	if (page || !start)
		return page;
	if (remote->pages.count == MAX_PAGES)
		remote_release(remote);
	page = malloc(sizeof(*page));
	if (!page || table_put(&remote->pages, start, page)) {
		free(page);
		return NULL;
	}
	page->exists = proc_memory_read(remote->thread, start, page->bytes, PAGE) == PAGE;
	return page;
}

size_t remote_read(struct remote *remote, uint64_t address, void *to, size_t size)
{
	size_t done = 0;

	while (done < size) {
		size_t at = (address + done) % PAGE, length = MIN(size - done, PAGE - at);
		const struct page *page = page_get(remote, address + done - at);

		if (!page || !page->exists)
			break;
		memcpy((char *)to + done, page->bytes + at, length);
		done += length;
	}
	memset((char *)to + done, 0, size - done);
	return done;
}

void remote_release(struct remote *remote)
{
	table_free_all(&remote->pages);
}
