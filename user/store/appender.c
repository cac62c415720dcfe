// SPDX-License-Identifier: MIT
#include "store/appender.h"

#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

/*
 * On a full disk, truncate the part of the block that was written. After half a block, a reader
 * could not count the events that are missing.
 */
static int take_back(int fd, size_t written, int code)
{
	off_t end = lseek(fd, 0, SEEK_CUR) - (off_t)written;

	if (written && is_lack_of_room(code) &&
	    (ftruncate(fd, end) || lseek(fd, end, SEEK_SET) < 0))
		return -EIO;
	return code;
}

static int write_whole(int fd, const uint8_t *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t written = write(fd, data + done, size - done);

		if (written >= 0)
			done += written;
		else if (errno == EAGAIN)
			poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
		else if (errno != EINTR)
			return take_back(fd, done, -errno);
	}
	return 0;
}

size_t appender_size(const struct packed_block *packed)
{
	return (packed->block.type == BLOCK_START ? PACKED_HEADROOM : BLOCK_HEADER_SIZE) +
	       packed->block.stored_size;
}

int appender_write(struct appender *appender, struct packed_block *packed)
{
	bool starts = packed->block.type == BLOCK_START;
	struct block block = packed->block;
	int result;

	block.sequence += appender->carried;
	/*
	 * These blocks go on from the numbers of the last block that was written. Blocks that the
	 * previous slice lost at its end then show as a gap in this slice.
	 */
	if ((starts && packed->role != ROLE_FRESH) || packed->role == ROLE_CARRIED) {
		block.sequence = appender->sequence;
		block.tally = appender->tally;
	}
	if (starts)
		dump_header_pack(packed->data);
	block_pack(&block, packed->data + DUMP_HEADER_SIZE);
	result = write_whole(appender->fd, packed->data + (starts ? 0 : DUMP_HEADER_SIZE),
			     appender_size(packed));
	if (result)
		return result;
	appender->sequence = block.sequence + block.records;
	appender->tally = block.tally + packed->tally;
	if (packed->role == ROLE_CARRIED)
		appender->carried += block.records;
	return 0;
}

int appender_settle(struct appender *appender, struct packed_block *packed, int result)
{
	struct sink_status *status = appender->status;

	if (status && (!result || is_lack_of_room(result))) {
		/* A small block may still fit, which does not mean that there is room again. */
		if ((result && packed->block.type == BLOCK_END) ||
		    (packed->block.records && packed->role == ROLE_PLAIN))
			status->trouble = result;
		if (result && packed->role == ROLE_PLAIN)
			status->lost += packed->weight;
		result = 0;
	}
	free(packed);
	return result;
}

int appender_sync(const struct appender *appender)
{
	/* A pipe or a device has nothing to sync. */
	return fdatasync(appender->fd) && errno != EINVAL && errno != EROFS ? -errno : 0;
}
