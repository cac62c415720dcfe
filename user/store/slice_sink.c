// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <unistd.h>

#include "base/util.h"
#include "store/appender.h"

/* Kept free, so that a file that fills the whole limit can still be marked as finished. */
#define END_SIZE 128
#define WAITS 1

struct slice_sink {
	struct block_sink base;
	struct dump_series *series;
	int64_t limit;
	const struct memory_budget *flight_budget;
	struct appender appender; /* without a descriptor between two slices */
	struct packed_block *start; /* of a slice that there has been no room for */
	struct list waiting; /* for room on the disk */
	size_t waiting_size; /* in bytes */
	bool stuck, closing;
};

/* The bytes that may wait for room. */
static size_t slice_waiting_limit(const struct slice_sink *slices)
{
	if (!slices->flight_budget || slices->closing)
		return 0;
	return MIN(slices->limit / 2,
		   (int64_t)memory_budget_share(slices->flight_budget, BUDGET_FLIGHT_WAITING));
}

/* Gives whether a write that gave @result is worth another try. */
static bool slice_free_disk(struct slice_sink *slices, int result)
{
	if (!is_lack_of_room(result) || !dump_series_free_disk(slices->series))
		return false;
	slices->appender.status->deleted_for_disk = true;
	return true;
}

static int slice_try_begin(struct slice_sink *slices)
{
	struct appender *appender = &slices->appender;
	int fd = dump_series_create(slices->series, appender_size(slices->start)), result = fd;

	appender->fd = fd;
	if (fd >= 0)
		result = appender_write(appender, slices->start) ?:
				 dump_series_publish(slices->series);
	if (!result)
		return 0;
	dump_series_finish(slices->series);
	if (fd >= 0)
		close(fd);
	appender->fd = -1;
	return result;
}

static int slice_begin(struct slice_sink *slices)
{
	int result;

	if (!slices->start)
		return 0;
	do
		result = slice_try_begin(slices);
	while (slice_free_disk(slices, result));
	if (result)
		return result;
	slices->appender.status->files++;
	free(slices->start);
	slices->start = NULL;
	return 0;
}

/* The room has been reserved. On a full disk, the oldest events give way to the newest. */
static int slice_append(struct slice_sink *slices, struct packed_block *packed)
{
	int result;

	do
		result = appender_write(&slices->appender, packed);
	while (slice_free_disk(slices, result));
	dump_series_grow(slices->series, result ? 0 : appender_size(packed));
	return result;
}

static int slice_end(struct slice_sink *slices)
{
	int result = 0;

	if (slices->appender.fd >= 0) {
		result = appender_sync(&slices->appender);
		close(slices->appender.fd);
		dump_series_finish(slices->series);
	}
	slices->appender.fd = -1;
	free(slices->start);
	slices->start = NULL;
	return is_lack_of_room(result) ? 0 : result;
}

/*
 * Write @packed and take ownership of it. But if the disk is full and @may_wait is set, return
 * WAITS and leave @packed to the caller.
 */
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
		result = dump_series_reserve(slices->series, size + (ends ? 0 : END_SIZE));
		/*
		 * If the file has reached the directory's limit, waiting for room on the disk
		 * cannot help.
		 */
		may_wait &= !result;
	}
	result = result ?: slice_append(slices, packed);
	if (may_wait && is_lack_of_room(result)) {
		slices->appender.status->trouble = result;
		return WAITS;
	}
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
		result = slice_write(slices, packed,
				     slices->waiting_size <= slice_waiting_limit(slices));
		if (result == WAITS) {
			list_prepend(&slices->waiting, &packed->link);
			slices->stuck = true;
			return 0;
		}
		slices->waiting_size -= size;
	}
	if (slices->stuck && slice_waiting_limit(slices))
		slices->appender.status->trouble = 0;
	slices->stuck = false;
	return result;
}

static int slice_put(struct block_sink *sink, struct packed_block *packed)
{
	struct slice_sink *slices = container_of(sink, struct slice_sink, base);

	slices->appender.status->capacity = dump_series_capacity(slices->series);
	list_append(&slices->waiting, &packed->link);
	slices->waiting_size += sizeof(*packed) + appender_size(packed);
	return slice_retry(sink);
}

/* The last try. What does not fit now is lost, and that is a failure. */
static int slice_give_up(struct slice_sink *slices)
{
	int result = slice_retry(&slices->base);
	int trouble = slices->stuck ? slices->appender.status->trouble : 0;
	struct packed_block *packed, *next;

	slices->closing = true;
	result = result ?: slice_retry(&slices->base);
	for (packed = list_first(&slices->waiting, struct packed_block, link); packed;
	     packed = next) {
		next = list_next(packed, link);
		free(packed);
	}
	return result ?: trouble;
}

static int slice_close(struct block_sink *sink)
{
	struct slice_sink *slices = container_of(sink, struct slice_sink, base);
	int result = slice_give_up(slices), ended = slice_end(slices);

	result = result ?: ended;
	if (!result && !slices->flight_budget)
		result = slices->appender.status->trouble;
	free(slices);
	return result;
}

struct block_sink *slice_sink_new(struct dump_series *series, int64_t limit,
				  const struct memory_budget *flight_budget,
				  struct sink_status *status)
{
	struct slice_sink *slices = malloc(sizeof(*slices));

	if (!slices)
		return NULL;
	*slices = (struct slice_sink){ .base = { slice_put, slice_retry, slice_close },
				       .series = series,
				       .limit = limit,
				       .flight_budget = flight_budget,
				       .appender = { .fd = -1, .status = status } };
	status->capacity = dump_series_capacity(series);
	return &slices->base;
}
