// SPDX-License-Identifier: MIT
/*
 * hung DIRECTORY: a process that hangs in a page fault with its mmap lock held, as on a file server
 * that has stopped answering. It mounts that server on DIRECTORY, which takes root, and makes the
 * file "faulted" just before it hangs.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/fuse.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define LIFETIME_SECONDS 10

static int device;

static void reply(const struct fuse_in_header *request, int error, void *data, size_t size)
{
	struct fuse_out_header header = { sizeof(header) + size, -error, request->unique };
	struct iovec parts[] = { { &header, sizeof(header) }, { data, size } };

	if (writev(device, parts, 2) < 0)
		err(1, "cannot reply");
}

static void *serve(void *unused)
{
	static struct fuse_in_header request[4096];
	const struct fuse_attr file = { .ino = 2, .size = getpagesize(), .mode = S_IFREG | 0444 };
	struct fuse_init_out init = { .major = 7, .minor = 23, .flags = FUSE_ASYNC_READ };
	struct fuse_entry_out entry = { .nodeid = 2, .attr_valid = 3600, .attr = file };
	struct fuse_open_out opened = { 0 };

	while (read(device, request, sizeof(request)) > 0) {
		if (request->opcode == FUSE_INIT)
			reply(request, 0, &init, sizeof(init));
		else if (request->opcode == FUSE_LOOKUP)
			reply(request, 0, &entry, sizeof(entry));
		else if (request->opcode == FUSE_OPEN)
			reply(request, 0, &opened, sizeof(opened));
		else if (request->opcode != FUSE_READ && request->opcode != FUSE_INTERRUPT &&
			 request->opcode != FUSE_FORGET)
			reply(request, ENOSYS, NULL, 0);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	char text[256], *page;
	pthread_t server;
	int fd;

	alarm(LIFETIME_SECONDS);
	device = open("/dev/fuse", O_RDWR);
	snprintf(text, sizeof(text), "fd=%d,rootmode=40000,user_id=0,group_id=0", device);
	if (argc != 2 || mount("hung", argv[1], "fuse", 0, text) ||
	    pthread_create(&server, NULL, serve, NULL))
		err(1, "cannot mount");
	snprintf(text, sizeof(text), "%s/file", argv[1]);
	fd = open(text, O_RDONLY);
	page = mmap(NULL, getpagesize(), PROT_NONE, MAP_PRIVATE | MAP_LOCKED, fd, 0);
	if (page == MAP_FAILED || close(fd) || close(creat("faulted", 0644)))
		err(1, "cannot map the file");
	/* This faults a locked page in under the lock. An ordinary access would let go of it. */
	mprotect(page, getpagesize(), PROT_READ | PROT_WRITE);
	errx(1, "it did not hang");
}
