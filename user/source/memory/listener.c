// SPDX-License-Identifier: MIT
#include "source/memory/listener.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#define BACKLOG 4096

/* The real backlog: listen() silently reduces it to the system's limit. */
static int backlog_allowed(void)
{
	FILE *file = fopen("/proc/sys/net/core/somaxconn", "re");
	int limit = BACKLOG;

	if (!file)
		return limit;
	if (fscanf(file, "%d", &limit) != 1 || limit > BACKLOG)
		limit = BACKLOG;
	fclose(file);
	return limit;
}

int listener_open(struct listener *listener, struct contact *contact)
{
	struct sockaddr_un address;
	uint64_t random[2];

	*listener = (struct listener){ .fd = -1, .backlog = backlog_allowed() };
	if (getrandom(random, sizeof(random), 0) != sizeof(random))
		return -errno;
	contact->address = random[0] | 1;
	contact->token = listener->token = random[1];
	contact->user = geteuid();
	listener->fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (listener->fd < 0 ||
	    bind(listener->fd, (struct sockaddr *)&address, contact_address(contact, &address)) ||
	    listen(listener->fd, BACKLOG))
		return -errno;
	return 0;
}

/* The first descriptor in @message, or -1. There is room for a second, which is closed. */
static int message_take_fd(struct msghdr *message)
{
	struct cmsghdr *header = CMSG_FIRSTHDR(message);
	int fds[2] = { -1, -1 };

	if (header && header->cmsg_level == SOL_SOCKET && header->cmsg_type == SCM_RIGHTS)
		memcpy(fds, CMSG_DATA(header),
		       header->cmsg_len > CMSG_LEN(sizeof(int)) ? sizeof(fds) :
								  header->cmsg_len - CMSG_LEN(0));
	if (fds[1] >= 0)
		close(fds[1]);
	return fds[0];
}

/* Gives -EAGAIN if the program has not sent its greeting yet. */
static int connection_read(const struct listener *listener, int connection,
			   listener_handler *handler, void *context)
{
	union {
		struct cmsghdr header;
		char space[CMSG_SPACE(sizeof(int))];
	} control;
	struct greeting greeting;
	struct iovec data = { &greeting, sizeof(greeting) };
	struct msghdr message = { .msg_iov = &data,
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = sizeof(control) };
	ssize_t length = recvmsg(connection, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
	socklen_t size = sizeof(struct ucred);
	struct ucred peer;
	int fd, result = 0;

	if (length < 0)
		return errno == EAGAIN ? -EAGAIN : 0;
	fd = message_take_fd(&message);
	if (length == sizeof(greeting) && greeting.token == listener->token &&
	    !getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size)) {
		/* With neither a descriptor nor an error, we had no room for the descriptor. */
		int error = (int)(greeting.error % 4096) ?: EMFILE;

		result = handler(context, peer.pid, fd >= 0 ? fd : -error);
	}
	if (fd >= 0)
		close(fd);
	return result;
}

static void pending_remove(struct listener *listener, size_t index)
{
	close(listener->pending[index]);
	memmove(&listener->pending[index], &listener->pending[index + 1],
		(--listener->pending_count - index) * sizeof(int));
}

/* Read the pending connections from @index on. */
static int pending_read(struct listener *listener, size_t index, listener_handler *handler,
			void *context)
{
	while (index < listener->pending_count) {
		int result = connection_read(listener, listener->pending[index], handler, context);

		if (result == -EAGAIN) {
			index++;
			continue;
		}
		pending_remove(listener, index);
		if (result)
			return result;
	}
	return 0;
}

int listener_read(struct listener *listener, listener_handler *handler, void *context)
{
	int result = pending_read(listener, 0, handler, context);

	listener->overflowed = false;
	listener->failure = 0;
	/* accept4() makes a socket before it finds the queue empty, at ten times this cost. */
	if (!poll(&(struct pollfd){ listener->fd, POLLIN, 0 }, 1, 0))
		return result;
	for (int i = 0; !result && i <= listener->backlog; i++) {
		int connection = accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC);

		if (connection < 0) {
			/* After listener_shut(), an empty queue gives EINVAL. */
			listener->failure = errno == EAGAIN || errno == EINVAL ? 0 : -errno;
			break;
		}
		listener->overflowed = i == listener->backlog;
		if (listener->pending_count == LISTENER_MAX_PENDING)
			pending_remove(listener, 0);
		listener->pending[listener->pending_count++] = connection;
		result = pending_read(listener, listener->pending_count - 1, handler, context);
	}
	return result;
}

void listener_shut(struct listener *listener)
{
	shutdown(listener->fd, SHUT_RD);
}

void listener_close(struct listener *listener)
{
	while (listener->pending_count)
		pending_remove(listener, 0);
	if (listener->fd >= 0)
		close(listener->fd);
}
