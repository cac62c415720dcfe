// SPDX-License-Identifier: MIT
/*
 * Takes six frames from /dev/video0, and 2 ms over each. The name that it is called by says how it
 * waits: poll, epoll or read. As slow, it polls and takes 200 ms. Unless it reads, it waits for one
 * more frame, and exits without taking that.
 */
#include <assert.h>
#include <fcntl.h>
#include <linux/videodev2.h>
#include <poll.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define CHECK(call) assert(!(call))
#define BUFFERS 4
#define FRAMES 6

static void streaming_start(int fd)
{
	struct v4l2_requestbuffers buffers = { BUFFERS, V4L2_BUF_TYPE_VIDEO_CAPTURE,
					       V4L2_MEMORY_MMAP };

	CHECK(ioctl(fd, VIDIOC_REQBUFS, &buffers));
	for (uint32_t i = 0; i < buffers.count; i++)
		CHECK(ioctl(fd, VIDIOC_QBUF,
			    &(struct v4l2_buffer){ i, buffers.type, .memory = buffers.memory }));
	CHECK(ioctl(fd, VIDIOC_STREAMON, &buffers.type));
}

/* In two parts. */
static void frame_read(int fd, size_t size)
{
	char *data = malloc(size);

	assert(read(fd, data, size / 2) + read(fd, data, size - size / 2) == (ssize_t)size);
	free(data);
}

int main(int argc, char **argv)
{
	struct v4l2_format format = { .type = V4L2_BUF_TYPE_VIDEO_CAPTURE };
	struct v4l2_buffer buffer = { .type = format.type, .memory = V4L2_MEMORY_MMAP };
	const char *way = basename(argv[0]);
	bool reads = !strcmp(way, "read"), polls = strcmp(way, "epoll") != 0;
	uint32_t first = 0, last = 0;
	int fd = open("/dev/video0", O_RDWR | (reads ? 0 : O_NONBLOCK)), epoll = epoll_create1(0);
	struct epoll_event event = { EPOLLIN };

	CHECK(ioctl(fd, VIDIOC_G_FMT, &format));
	if (!reads) {
		streaming_start(fd);
		CHECK(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event));
	}
	for (int frame = 0; frame < FRAMES + !reads; frame++) {
		if (reads) {
			frame_read(fd, format.fmt.pix.sizeimage);
		} else {
			assert(polls ? poll(&(struct pollfd){ fd, POLLIN }, 1, -1) :
				       epoll_wait(epoll, &event, 1, -1));
			if (frame == FRAMES)
				break;
			CHECK(ioctl(fd, VIDIOC_DQBUF, &buffer));
			first = frame ? first : buffer.sequence;
			last = buffer.sequence;
			CHECK(ioctl(fd, VIDIOC_QBUF, &buffer));
		}
		usleep(strcmp(way, "slow") ? 2000 : 200000);
	}
	printf("%s: %u\n", way, last - first + 1);
	return 0;
}
