// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <unistd.h>

#include "base/util.h"
#include "store/appender.h"
#include "store/dump_directory.h"

/* Kept free, so that a file that fills the whole limit can still be marked as finished. */
#define END_SIZE 128
#define MAX_WAITING (128LL << 20)
#define WAITS 1

struct slice_sink {
	struct block_sink base;
	struct dump_directory directory;
	struct appender appender; /* without a descriptor between two slices */
	struct packed_block *start; /* of a slice that there has been no room for */
	struct list waiting; /* for room on the disk */
	size_t waiting_size, patience; /* in bytes */
	bool stuck;
};

static int slice_begin(struct slice_sink *slices)
{
	struct appender *appender = &slices->appender;
	size_t size;
	int result;

	if (!slices->start)
		return 0;
	size = appender_size(slices->start);
	appender->fd = dump_directory_create(&slices->directory, size);
	if (appender->fd < 0)
		return appender->fd;
	result = appender_write(appender, slices->start) ?:
			 dump_directory_publish(&slices->directory, size);
	if (result) {
		dump_directory_discard(&slices->directory);
		close(appender->fd);
		appender->fd = -1;
		return result;
	}
	appender->status->files++;
	free(slices->start);
	slices->start = NULL;
	return 0;
}

static int slice_end(struct slice_sink *slices)
{
	int result = 0;

	if (slices->appender.fd >= 0) {
		result = appender_sync(&slices->appender);
		close(slices->appender.fd);
	}
	slices->appender.fd = -1;
	free(slices->start);
	slices->start = NULL;
	return is_lack_of_room(result) ? 0 : result;
}

/* Takes @packed, unless it @may_wait and the disk is full, which gives WAITS. */
static int slice_write(struct slice_sink *slices, struct packed_block *packed, bool may_wait)
{
	bool ends = packed->block.type == BLOCK_END;
	size_t size = appender_size(packed);
	int result;

	if (packed->block.type == BLOCK_START) {
		slices->start = packed;
		result = slice_begin(slices);
		return is_lack_of_room(result) ? 0 : result;
	}
	result = slice_begin(slices);
	if (!result) {
		result = dump_directory_reserve(&slices->directory, size + (ends ? 0 : END_SIZE));
		/* No wait helps a file that has filled the limit. */
		may_wait &= !result;
	}
	result = result ?: appender_write(&slices->appender, packed);
	if (may_wait && is_lack_of_room(result)) {
		slices->appender.status->trouble = result;
		return WAITS;
	}
	if (!result)
		dump_directory_grow(&slices->directory, size);
	result = appender_settle(&slices->appender, packed, result);
	return result ?: ends ? slice_end(slices) : 0;
}

static int slice_retry(struct block_sink *sink)
{
	struct slice_sink *slices = container_of(sink, struct slice_sink, base);
	struct packed_block *packed;
	int result = 0;

	while (!result && (packed = list_first(&slices->waiting, struct packed_block, link))) {
		size_t size = sizeof(*packed) + appender_size(packed);

		list_remove(&slices->waiting, &packed->link);
		result = slice_write(slices, packed, slices->waiting_size <= slices->patience);
		if (result == WAITS) {
			list_prepend(&slices->waiting, &packed->link);
			slices->stuck = true;
			return 0;
		}
		slices->waiting_size -= size;
	}
	if (slices->stuck && slices->patience)
		slices->appender.status->trouble = 0;
	slices->stuck = false;
	return result;
}

static int slice_put(struct block_sink *sink, struct packed_block *packed)
{
	struct slice_sink *slices = container_of(sink, struct slice_sink, base);

	list_append(&slices->waiting, &packed->link);
	slices->waiting_size += sizeof(*packed) + appender_size(packed);
	return slice_retry(sink);
}

/* The last try. What does not fit now is lost, and that is a failure. */
static int slice_give_up(struct slice_sink *slices)
{
	int result = slice_retry(&slices->base);
	int trouble = slices->stuck ? slices->appender.status->trouble : 0;
	struct packed_block *packed;

	slices->patience = 0;
	result = result ?: slice_retry(&slices->base);
	while ((packed = list_first(&slices->waiting, struct packed_block, link))) {
		list_remove(&slices->waiting, &packed->link);
		free(packed);
	}
	return result ?: trouble;
}

static int slice_close(struct block_sink *sink)
{
	struct slice_sink *slices = container_of(sink, struct slice_sink, base);
	int result = slice_give_up(slices), ended = slice_end(slices);

	result = result ?: ended;
	if (!result && !slices->directory.flight)
		result = slices->appender.status->trouble;
	dump_directory_close(&slices->directory);
	free(slices);
	return result;
}

int slice_sink_open(struct block_sink **sink, const char *path, int64_t limit, bool flight,
		    struct sink_status *status, struct error *error)
{
	struct slice_sink *slices = malloc(sizeof(*slices));
	int result;

	if (!slices)
		return error_no_memory(error);
	*slices = (struct slice_sink){ .base = { slice_put, slice_retry, slice_close },
				       .patience = flight ? (size_t)MIN(limit / 2, MAX_WAITING) : 0,
				       .appender = { .fd = -1, .status = status } };
	result = dump_directory_open(&slices->directory, path, limit, flight, error);
	if (result)
		slice_close(&slices->base);
	else
		*sink = &slices->base;
	return result;
}
