// SPDX-License-Identifier: MIT
/* Runs ten jobs of 30 ms on vgem, each a fence that this thread waits for and another signals. */
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <linux/dma-buf.h>

/* From the kernel's drm_mode.h, drm.h and vgem_drm.h, which the C library's headers leave out. */
struct dumb {
	uint32_t height, width, bits, flags, handle, pitch;
	uint64_t size;
};

struct prime {
	uint32_t handle, flags;
	int32_t fd;
};

struct attach {
	uint32_t handle, flags, fence, unused;
};

struct signal {
	uint32_t fence, flags;
};

#define CREATE_DUMB _IOWR('d', 0xb2, struct dumb)
#define HANDLE_TO_FD _IOWR('d', 0x2d, struct prime)
#define FENCE_ATTACH _IOWR('d', 0x41, struct attach)
#define FENCE_SIGNAL _IOW('d', 0x42, struct signal)
#define FENCE_WRITE 1

static int card;

static void call(int fd, unsigned long request, void *argument)
{
	if (ioctl(fd, request, argument)) {
		perror("ioctl");
		exit(1);
	}
}

static void *job_run(void *attach)
{
	usleep(30000);
	call(card, FENCE_SIGNAL, &(struct signal){ ((struct attach *)attach)->fence, 0 });
	return NULL;
}

int main(void)
{
	struct dumb buffer = { 16, 16, 32 };
	struct prime shared = { 0 };

	card = open("/dev/dri/card0", O_RDWR);
	call(card, CREATE_DUMB, &buffer);
	shared.handle = buffer.handle;
	call(card, HANDLE_TO_FD, &shared);
	for (int i = 0; i < 10; i++) {
		struct attach attach = { buffer.handle, FENCE_WRITE };
		pthread_t job;

		call(card, FENCE_ATTACH, &attach);
		pthread_create(&job, NULL, job_run, &attach);
		call(shared.fd, DMA_BUF_IOCTL_SYNC, &(struct dma_buf_sync){ DMA_BUF_SYNC_READ });
		pthread_join(job, NULL);
		usleep(10000);
	}
	return 0;
}
