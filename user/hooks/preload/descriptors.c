// SPDX-License-Identifier: MIT
/*
 * Hooks on the calls that wait for pipes, sockets, files and devices. The type of a descriptor is
 * looked up only after a call that took long. The waker is taken to be the thread that last used
 * the other end of the pipe or socket pair.
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include "hooks/preload/ffmpeg_report.h"
#include "hooks/preload/runtimes/camera.h"
#include "hooks/preload/wait.h"
#include "sdk/layout.h"

/*
 * The other end of each pipe and socket pair, by descriptor. No hook sees every close(), so an
 * entry is valid only while its descriptor still has the inode that is stored here.
 */
static struct pair_end {
	uint32_t inode;
	int32_t other;
	uint32_t other_inode;
} ends[WAIT_DESCRIPTORS];

static bool is_listed(uintptr_t fd)
{
	return fd < WAIT_DESCRIPTORS;
}

static uint32_t inode_of(int fd)
{
	struct stat status;

	return fstat(fd, &status) ? 0 : status.st_ino;
}

static int pair_note(int result, const int fds[2])
{
	int saved_errno = errno;
	uint32_t inodes[2];

	if (result || !load_acquire(&wait_table) || !is_listed(fds[0]) || !is_listed(fds[1]))
		return result;
	inodes[0] = inode_of(fds[0]);
	inodes[1] = inode_of(fds[1]);
	for (int i = 0; i < 2; i++) {
		store_relaxed(&ends[fds[i]].inode, inodes[i]);
		store_relaxed(&ends[fds[i]].other, fds[!i]);
		store_relaxed(&ends[fds[i]].other_inode, inodes[!i]);
		store_relaxed(&wait_table->users[fds[i]], 0);
	}
	errno = saved_errno;
	return result;
}

LIBC_HOOK(int, pipe, int *fds)
{
	return pair_note(NEXT(pipe)(fds), fds);
}

LIBC_HOOK(int, pipe2, int *fds, int flags)
{
	return pair_note(NEXT(pipe2)(fds, flags), fds);
}

LIBC_HOOK(int, socketpair, int domain, int type, int protocol, int *fds)
{
	return pair_note(NEXT(socketpair)(domain, type, protocol, fds), fds);
}

static void other_end_find(struct wait *wait, uint32_t inode)
{
	int fd = (int)wait->object, other = wait->reason == WAIT_POLL ? fd : -1;

	if (wait->reason == WAIT_PIPE)
		wait->peer = inode;
	if (!is_listed(fd))
		return;
	if (other < 0 && load_relaxed(&ends[fd].inode) == inode) {
		wait->peer = load_relaxed(&ends[fd].other_inode);
		other = load_relaxed(&ends[fd].other);
		other = inode_of(other) == wait->peer ? other : -1;
	}
	if (other >= 0 && load_relaxed(&wait_table->users[other]) != wait->thread)
		wait->waker = load_relaxed(&wait_table->users[other]);
}

static bool poll_inspect(struct wait *wait)
{
	struct stat status;

	if (fstat((int)wait->object, &status))
		return true;
	wait->reason = wait_reason_of_file(status.st_mode);
	if (!(wait->flags & WAIT_TIMED_OUT))
		other_end_find(wait, status.st_ino);
	return true;
}

/*
 * On a non-blocking descriptor, a slow call was working or had lost its CPU, and so is not a wait.
 * The exception is a regular file, which blocks in spite of O_NONBLOCK.
 */
static bool transfer_inspect(struct wait *wait)
{
	int flags = fcntl((int)wait->object, F_GETFL);
	struct stat status;

	if (flags >= 0 && flags & O_NONBLOCK)
		return !fstat((int)wait->object, &status) && S_ISREG(status.st_mode) &&
		       poll_inspect(wait);
	return flags >= 0 && poll_inspect(wait);
}

/*
 * Defines the hook of a read or a write. @blocks is false if the call's own flags forbid it to
 * block. @before and @after are statements to run around the call, and @after may use its result.
 */
#define TRANSFER(name, direction, blocks, before, after, arguments, ...)    \
	LIBC_HOOK(ssize_t, name, int fd, __VA_ARGS__)                       \
	{                                                                   \
		struct wait wait = { .flags = (direction),                  \
				     .object = fd,                          \
				     .inspect = transfer_inspect };         \
		ssize_t result;                                             \
		bool waits;                                                 \
		before;                                                     \
                                                                            \
		waits = (blocks) && wait_begin(&wait);                      \
		if (waits && is_listed(fd))                                 \
			store_relaxed(&wait_table->users[fd], wait.thread); \
		result = NEXT(name) arguments;                              \
		if (waits)                                                  \
			wait_end(&wait);                                    \
		after;                                                      \
		return result;                                              \
	}

/* The call may be one for a camera's frame: see runtimes/camera.h. */
#define CAMERA_BEFORE(function, ...) \
	camera_call camera = 0;      \
	if (cameras_are_used())      \
	function(&camera, __VA_ARGS__)

#define TRANSFER_HOOK(name, direction, blocks, ...) TRANSFER(name, direction, blocks, , __VA_ARGS__)
#define READ_HOOK(name, ...) TRANSFER_HOOK(name, 0, true, , __VA_ARGS__)
#define FRAME_READ_HOOK(name, ...)                                     \
	TRANSFER(name, 0, true, CAMERA_BEFORE(camera_before_read, fd), \
		 camera ? camera_after_read(&camera, fd, size, result) : (void)0, __VA_ARGS__)
#define WRITE_HOOK(name, ...) TRANSFER_HOOK(name, WAIT_OUTPUT, true, , __VA_ARGS__)
#define MESSAGE_HOOK(name, direction, ...) \
	TRANSFER_HOOK(name, direction, !(flags & MSG_DONTWAIT), , __VA_ARGS__)
/* FFmpeg's RTP goes through these. With MSG_TRUNC, the result is not what has been copied. */
#define PACKET_HOOK(name, direction, ...)                       \
	TRANSFER_HOOK(name, direction, !(flags & MSG_DONTWAIT), \
		      ffmpeg_report_transfer(data, flags & MSG_TRUNC ? 0 : result), __VA_ARGS__)
#define RECEIVE_HOOK(name, ...) PACKET_HOOK(name, 0, __VA_ARGS__)
#define SEND_HOOK(name, ...) PACKET_HOOK(name, WAIT_OUTPUT, __VA_ARGS__)

FRAME_READ_HOOK(read, (fd, data, size), void *data, size_t size)
READ_HOOK(readv, (fd, parts, count), void *parts, int count)
WRITE_HOOK(write, (fd, data, size), void *data, size_t size)
WRITE_HOOK(writev, (fd, parts, count), void *parts, int count)
RECEIVE_HOOK(recv, (fd, data, size, flags), void *data, size_t size, int flags)
RECEIVE_HOOK(recvfrom, (fd, data, size, flags, from, length), void *data, size_t size, int flags,
	     void *from, void *length)
MESSAGE_HOOK(recvmsg, 0, (fd, message, flags), void *message, int flags)
SEND_HOOK(send, (fd, data, size, flags), void *data, size_t size, int flags)
SEND_HOOK(sendto, (fd, data, size, flags, to, length), void *data, size_t size, int flags, void *to,
	  socklen_t length)
MESSAGE_HOOK(sendmsg, WAIT_OUTPUT, (fd, message, flags), void *message, int flags)

#if HOOK_GLIBC(2, 4)
READ_HOOK(pread, (fd, data, size, at), void *data, size_t size, long at)
READ_HOOK(pread64, (fd, data, size, at), void *data, size_t size, int64_t at)
WRITE_HOOK(pwrite, (fd, data, size, at), void *data, size_t size, long at)
WRITE_HOOK(pwrite64, (fd, data, size, at), void *data, size_t size, int64_t at)
/* What _FORTIFY_SOURCE calls. */
FRAME_READ_HOOK(__read_chk, (fd, data, size, room), void *data, size_t size, size_t room)
RECEIVE_HOOK(__recv_chk, (fd, data, size, room, flags), void *data, size_t size, size_t room,
	     int flags)
#else
READ_HOOK(pread, (fd, data, size, at), void *data, size_t size, off_t at)
WRITE_HOOK(pwrite, (fd, data, size, at), void *data, size_t size, off_t at)
#endif

#define CALL_HOOK(name, why, ...) WAIT_HOOK(name, (.reason = (why)), false, __VA_ARGS__)

#define IOCTL_HOOK(name)                                                           \
	LIBC_HOOK(int, name, int fd, unsigned long request, void *argument)        \
	{                                                                          \
		struct wait wait = { .reason = WAIT_DEVICE };                      \
		camera_call camera = 0;                                            \
		bool waits;                                                        \
		int result;                                                        \
                                                                                   \
		if (camera_request_is(request))                                    \
			camera_before_ioctl(&camera, fd, request);                 \
		waits = wait_begin(&wait);                                         \
		result = NEXT(name)(fd, request, argument);                        \
		if (waits)                                                         \
			wait_end(&wait);                                           \
		if (camera_request_is(request))                                    \
			camera_after_ioctl(&camera, fd, request, argument, result, \
					   __builtin_return_address(0));           \
		return result;                                                     \
	}

IOCTL_HOOK(ioctl)
CALL_HOOK(fsync, WAIT_FILE, (fd), int fd)
CALL_HOOK(fdatasync, WAIT_FILE, (fd), int fd)
CALL_HOOK(connect, WAIT_SOCKET, (fd, to, length), int fd, void *to, socklen_t length)
CALL_HOOK(accept, WAIT_SOCKET, (fd, from, length), int fd, void *from, void *length)
CALL_HOOK(accept4, WAIT_SOCKET, (fd, from, length, flags), int fd, void *from, void *length,
	  int flags)

/*
 * For select() and epoll. The wait's object is only the count, which helps to recognize a repeated
 * wait. It is not an address, so no waker will match it.
 */
#define READY_HOOK(name, before, arguments, ...)                                                  \
	LIBC_HOOK(int, name, __VA_ARGS__)                                                         \
	{                                                                                         \
		struct wait wait = { .reason = count ? WAIT_POLL : WAIT_SLEEP, .object = count }; \
		bool waits;                                                                       \
		int result;                                                                       \
		before;                                                                           \
                                                                                                  \
		waits = wait_begin(&wait);                                                        \
		result = NEXT(name) arguments;                                                    \
		wait.flags |= count && !result ? WAIT_TIMED_OUT : 0;                              \
		if (waits)                                                                        \
			wait_end(&wait);                                                          \
		if (camera)                                                                       \
			camera_after_wait(&camera);                                               \
		return result;                                                                    \
	}
#define SELECT_HOOK(name, ...) \
	READY_HOOK(name, CAMERA_BEFORE(camera_before_select, count, in), __VA_ARGS__)
#define EPOLL_HOOK(name, ...) READY_HOOK(name, CAMERA_BEFORE(camera_before_read, fd), __VA_ARGS__)

SELECT_HOOK(select, (count, in, out, other, limit), int count, void *in, void *out, void *other,
	    void *limit)
SELECT_HOOK(pselect, (count, in, out, other, limit, mask), int count, void *in, void *out,
	    void *other, void *limit, void *mask)
EPOLL_HOOK(epoll_wait, (fd, events, count, limit), int fd, void *events, int count, int limit)
EPOLL_HOOK(epoll_pwait, (fd, events, count, limit, mask), int fd, void *events, int count,
	   int limit, void *mask)

LIBC_HOOK(int, epoll_ctl, int epoll, int operation, int fd, void *event)
{
	int result = NEXT(epoll_ctl)(epoll, operation, fd, event);

	if (!result && cameras_are_used())
		camera_note_epoll(epoll, fd, operation != EPOLL_CTL_DEL);
	return result;
}

/*
 * The wait is put down to the first descriptor that is ready, or after a timeout to the first of
 * all. If the call failed, @fds may be a bad pointer and is not read.
 */
static int poll_end(struct wait *wait, const struct pollfd *fds, nfds_t count, int result)
{
	const struct pollfd *chosen = fds;

	if (result >= 0 && count) {
		while (result && !chosen->revents && chosen < fds + count - 1)
			chosen++;
		wait->object = chosen->fd;
		wait->flags = (chosen->events & POLLOUT ? WAIT_OUTPUT : 0) |
			      (result ? 0 : WAIT_TIMED_OUT);
		wait->inspect = poll_inspect;
	}
	wait_end(wait);
	return result;
}

#define POLL_HOOK(name, arguments, ...)                                                          \
	LIBC_HOOK(int, name, struct pollfd *fds, nfds_t count, __VA_ARGS__)                      \
	{                                                                                        \
		struct wait wait = { .reason = count ? WAIT_POLL : WAIT_SLEEP };                 \
		int result;                                                                      \
		CAMERA_BEFORE(camera_before_poll, fds, count);                                   \
                                                                                                 \
		result = wait_begin(&wait) ? poll_end(&wait, fds, count, NEXT(name) arguments) : \
					     NEXT(name) arguments;                               \
		if (camera)                                                                      \
			camera_after_wait(&camera);                                              \
		return result;                                                                   \
	}

POLL_HOOK(poll, (fds, count, limit), int limit)
POLL_HOOK(ppoll, (fds, count, limit, mask), void *limit, void *mask)

#if HOOK_GLIBC(2, 16)
POLL_HOOK(__poll_chk, (fds, count, limit, room), int limit, size_t room)
#endif

#if HOOK_TIME64
POLL_HOOK(__ppoll64, (fds, count, limit, mask), void *limit, void *mask)
SELECT_HOOK(__select64, (count, in, out, other, limit), int count, void *in, void *out, void *other,
	    void *limit)
MESSAGE_HOOK(__recvmsg64, 0, (fd, message, flags), void *message, int flags)
MESSAGE_HOOK(__sendmsg64, WAIT_OUTPUT, (fd, message, flags), void *message, int flags)
IOCTL_HOOK(__ioctl_time64)
#endif
