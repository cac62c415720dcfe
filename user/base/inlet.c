// SPDX-License-Identifier: MIT
#include "base/inlet.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/util.h"

ssize_t inlet_read(struct inlet *inlet, void *buffer, size_t size)
{
	ssize_t got;

	if (inlet->offset < inlet->head_size) {
		got = MIN(size, inlet->head_size - inlet->offset);
		memcpy(buffer, inlet->head + inlet->offset, got);
	} else {
		do
			got = inlet->seekable ? pread(inlet->fd, buffer, size,
						      inlet->origin + inlet->offset) :
						read(inlet->fd, buffer, size);
		while (got < 0 && errno == EINTR);
	}
	if (got < 0)
		return -errno;
	inlet->offset += got;
	return got;
}

int inlet_open(struct inlet *inlet, int fd)
{
	struct stat status;
	size_t size = 0;
	ssize_t got;

	*inlet = (struct inlet){ .fd = fd };
	if (fstat(fd, &status))
		return -errno;
	if (S_ISREG(status.st_mode)) {
		inlet->origin = lseek(fd, 0, SEEK_CUR);
		inlet->seekable = inlet->origin >= 0;
		inlet->size = MAX(status.st_size - inlet->origin, 0);
	}
	do {
		got = inlet_read(inlet, inlet->head + size, sizeof(inlet->head) - size);
		size += MAX(got, 0);
	} while (got > 0 && size < sizeof(inlet->head));
	inlet->head_size = size;
	inlet->offset = 0;
	return MIN(got, 0);
}

static int copy(struct inlet *inlet, FILE *to)
{
	char buffer[1 << 16];
	ssize_t size;

	while ((size = inlet_read(inlet, buffer, sizeof(buffer))) > 0)
		if (!fwrite(buffer, size, 1, to))
			return -errno;
	return size ?: fseek(to, 0, SEEK_SET) ? -errno : 0;
}

int inlet_keep(struct inlet *inlet)
{
	FILE *file = tmpfile();
	int status, fd;

	if (!file)
		return -errno;
	status = copy(inlet, file);
	fd = fcntl(fileno(file), F_DUPFD_CLOEXEC, 0);
	if (fd < 0)
		status = -errno;
	fclose(file);
	status = status ?: inlet_open(inlet, fd);
	if (status && fd >= 0)
		close(fd);
	return status ?: fd;
}
