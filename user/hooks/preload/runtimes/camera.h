/* SPDX-License-Identifier: MIT */
/*
 * The stage `capture` for a V4L2 device that the program reads itself. Waiting for the device with
 * poll() or its kin is part of it. errno is kept.
 */
#ifndef HOOKS_PRELOAD_RUNTIMES_CAMERA_H
#define HOOKS_PRELOAD_RUNTIMES_CAMERA_H

#include <poll.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/select.h>
#include <sys/types.h>

#pragma GCC visibility push(hidden)

/* On the stack of its hook. It is zero unless the call is reported. */
typedef uintptr_t camera_call;

/* Whether the process has used a camera. */
extern bool has_cameras;

static inline bool cameras_are_used(void)
{
	return __builtin_expect(__atomic_load_n(&has_cameras, __ATOMIC_RELAXED), false);
}

static inline bool camera_request_is(unsigned long request)
{
	return (request >> 8 & 0xff) == 'V';
}

/* For a request that camera_request_is() accepts. @caller is the return address of the hook. */
void camera_before_ioctl(camera_call *call, int fd, unsigned long request);
void camera_after_ioctl(camera_call *call, int fd, unsigned long request, const void *argument,
			int result, const void *caller);

/*
 * The rest need only be called once cameras_are_used(). camera_before_read() also serves for
 * epoll_wait(), with the epoll as @fd.
 */
void camera_before_read(camera_call *call, int fd);
void camera_before_poll(camera_call *call, const struct pollfd *fds, nfds_t count);
void camera_before_select(camera_call *call, int count, const fd_set *readable);

void camera_after_read(camera_call *call, int fd, size_t size, ssize_t result);
void camera_after_wait(camera_call *call);

/* The descriptor @fd has been added to @epoll, or taken out. */
void camera_note_epoll(int epoll, int fd, bool added);

#pragma GCC visibility pop

#endif
