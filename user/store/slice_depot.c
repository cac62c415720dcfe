// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <unistd.h>

#include "base/util.h"
#include "store/appender.h"
#include "store/vault.h"

/* Kept free, so that a file that fills the whole limit can still be marked as finished. */
#define END_SIZE 128
#define MAX_WAITING (128LL << 20)
#define WAITS 1

struct slice_depot {
	struct depot base;
	struct vault vault;
	struct appender appender; /* without a descriptor between two slices */
	struct parcel *start; /* of a slice that there has been no room for */
	struct list waiting; /* for room on the disk */
	size_t waiting_size, patience; /* in bytes */
	bool stuck;
};

static int slice_begin(struct slice_depot *slices)
{
	struct appender *appender = &slices->appender;
	size_t size;
	int result;

	if (!slices->start)
		return 0;
	size = appender_size(slices->start);
	appender->fd = vault_create(&slices->vault, size);
	if (appender->fd < 0)
		return appender->fd;
	result = appender_write(appender, slices->start) ?: vault_publish(&slices->vault, size);
	if (result) {
		vault_discard(&slices->vault);
		close(appender->fd);
		appender->fd = -1;
		return result;
	}
	appender->status->files++;
	free(slices->start);
	slices->start = NULL;
	return 0;
}

static int slice_end(struct slice_depot *slices)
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

/* Takes @parcel, unless it @may_wait and the disk is full, which gives WAITS. */
static int slice_write(struct slice_depot *slices, struct parcel *parcel, bool may_wait)
{
	bool ends = parcel->block.type == BLOCK_END;
	size_t size = appender_size(parcel);
	int result;

	if (parcel->block.type == BLOCK_START) {
		slices->start = parcel;
		result = slice_begin(slices);
		return is_lack_of_room(result) ? 0 : result;
	}
	result = slice_begin(slices);
	if (!result) {
		result = vault_reserve(&slices->vault, size + (ends ? 0 : END_SIZE));
		/* No wait helps a file that has filled the limit. */
		may_wait &= !result;
	}
	result = result ?: appender_write(&slices->appender, parcel);
	if (may_wait && is_lack_of_room(result)) {
		slices->appender.status->trouble = result;
		return WAITS;
	}
	if (!result)
		vault_grow(&slices->vault, size);
	result = appender_settle(&slices->appender, parcel, result);
	return result ?: ends ? slice_end(slices) : 0;
}

static int slice_retry(struct depot *depot)
{
	struct slice_depot *slices = container_of(depot, struct slice_depot, base);
	struct parcel *parcel;
	int result = 0;

	while (!result && (parcel = list_first(&slices->waiting, struct parcel, link))) {
		size_t size = sizeof(*parcel) + appender_size(parcel);

		list_remove(&slices->waiting, &parcel->link);
		result = slice_write(slices, parcel, slices->waiting_size <= slices->patience);
		if (result == WAITS) {
			list_prepend(&slices->waiting, &parcel->link);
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

static int slice_put(struct depot *depot, struct parcel *parcel)
{
	struct slice_depot *slices = container_of(depot, struct slice_depot, base);

	list_append(&slices->waiting, &parcel->link);
	slices->waiting_size += sizeof(*parcel) + appender_size(parcel);
	return slice_retry(depot);
}

/* The last try. What does not fit now is lost, and that is a failure. */
static int slice_give_up(struct slice_depot *slices)
{
	int result = slice_retry(&slices->base);
	int trouble = slices->stuck ? slices->appender.status->trouble : 0;
	struct parcel *parcel;

	slices->patience = 0;
	result = result ?: slice_retry(&slices->base);
	while ((parcel = list_first(&slices->waiting, struct parcel, link))) {
		list_remove(&slices->waiting, &parcel->link);
		free(parcel);
	}
	return result ?: trouble;
}

static int slice_close(struct depot *depot)
{
	struct slice_depot *slices = container_of(depot, struct slice_depot, base);
	int result = slice_give_up(slices), ended = slice_end(slices);

	result = result ?: ended;
	if (!result && !slices->vault.flight)
		result = slices->appender.status->trouble;
	vault_close(&slices->vault);
	free(slices);
	return result;
}

int slice_depot_open(struct depot **depot, const char *path, int64_t limit, bool flight,
		     struct depot_status *status, struct error *error)
{
	struct slice_depot *slices = malloc(sizeof(*slices));
	int result;

	if (!slices)
		return error_no_memory(error);
	*slices =
		(struct slice_depot){ .base = { slice_put, slice_retry, slice_close },
				      .patience = flight ? (size_t)MIN(limit / 2, MAX_WAITING) : 0,
				      .appender = { .fd = -1, .status = status } };
	result = vault_open(&slices->vault, path, limit, flight, error);
	if (result)
		slice_close(&slices->base);
	else
		*depot = &slices->base;
	return result;
}
