// SPDX-License-Identifier: MIT
#include "base/input_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/util.h"

ssize_t input_file_read(struct input_file *input, void *buffer, size_t size)
{
	ssize_t got;

	if (input->offset < input->head_size) {
		got = MIN(size, input->head_size - input->offset);
		memcpy(buffer, input->head + input->offset, got);
	} else {
		do
			got = input->seekable ? pread(input->fd, buffer, size,
						      input->origin + input->offset) :
						read(input->fd, buffer, size);
		while (got < 0 && errno == EINTR);
	}
	if (got < 0)
		return -errno;
	input->offset += got;
	return got;
}

int input_file_open(struct input_file *input, int fd)
{
	struct stat status;
	size_t size = 0;
	ssize_t got;

	*input = (struct input_file){ .fd = fd };
	if (fstat(fd, &status))
		return -errno;
	if (S_ISREG(status.st_mode)) {
		input->origin = lseek(fd, 0, SEEK_CUR);
		input->seekable = input->origin >= 0;
		input->size = MAX(status.st_size - input->origin, 0);
	}
	do {
		got = input_file_read(input, input->head + size, sizeof(input->head) - size);
		size += MAX(got, 0);
	} while (got > 0 && size < sizeof(input->head));
	input->head_size = size;
	input->offset = 0;
	return MIN(got, 0);
}

static int copy(struct input_file *input, FILE *to)
{
	char buffer[1 << 16];
	ssize_t size;

	while ((size = input_file_read(input, buffer, sizeof(buffer))) > 0)
		if (!fwrite(buffer, size, 1, to))
			return -errno;
	return size ?: fseek(to, 0, SEEK_SET) ? -errno : 0;
}

int input_file_keep(struct input_file *input)
{
	FILE *file = tmpfile();
	int status, fd;

	if (!file)
		return -errno;
	status = copy(input, file);
	fd = fcntl(fileno(file), F_DUPFD_CLOEXEC, 0);
	if (fd < 0)
		status = -errno;
	fclose(file);
	status = status ?: input_file_open(input, fd);
	if (status && fd >= 0)
		close(fd);
	return status ?: fd;
}
