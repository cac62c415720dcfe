// SPDX-License-Identifier: MIT
/* The library's end of the recorder's socket. Nothing here waits for the recorder. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "sdk/private.h"

bool stagetrace__contact_from_environment(struct contact *contact)
{
	const char *text = secure_getenv(CONTACT_VARIABLE);

	return text &&
	       sscanf(text, CONTACT_FORMAT, &contact->address, &contact->token, &contact->user,
		      &contact->chunk_limit, &contact->counter, &contact->cycles) == 6;
}

static int socket_new(void)
{
	return socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

/* Once a recorder has gone, any user can take its address. */
static bool peer_is_trusted(int connection, const struct contact *contact)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	return !getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) &&
	       (peer.uid == contact->user || peer.uid == geteuid() || peer.uid == 0);
}

static bool greeting_send(int connection, struct greeting greeting, int fd)
{
	union {
		struct cmsghdr header;
		char space[CMSG_SPACE(sizeof(int))];
	} control = { .space = { 0 } };
	struct iovec data = { &greeting, sizeof(greeting) };
	struct msghdr message = { .msg_iov = &data, .msg_iovlen = 1 };

	if (!greeting.error) {
		control.header.cmsg_len = CMSG_LEN(sizeof(int));
		control.header.cmsg_level = SOL_SOCKET;
		control.header.cmsg_type = SCM_RIGHTS;
		message.msg_control = &control;
		message.msg_controllen = sizeof(control);
		memcpy(CMSG_DATA(CMSG_FIRSTHDR(&message)), &fd, sizeof(fd));
	}
	return sendmsg(connection, &message, MSG_NOSIGNAL) == sizeof(greeting);
}

bool stagetrace__contact_greet(const struct contact *contact, int fd, int error)
{
	struct greeting greeting = { .token = contact->token, .error = error };
	struct sockaddr_un address;
	socklen_t size = contact_address(contact, &address);
	int connection = socket_new();
	bool sent;

	if (connection < 0)
		return false;
	sent = !connect(connection, (struct sockaddr *)&address, size) &&
	       peer_is_trusted(connection, contact) && greeting_send(connection, greeting, fd);
	close(connection);
	return sent;
}

/*
 * Test for the recorder by trying to bind its address. Connecting instead would fill the listen
 * queue of a recorder that is stopped.
 */
bool stagetrace__contact_is_alive(const struct contact *contact)
{
	struct sockaddr_un address;
	socklen_t size = contact_address(contact, &address);
	int probe = socket_new();
	bool alive;

	if (probe < 0)
		return true;
	alive = bind(probe, (struct sockaddr *)&address, size) != 0;
	/* close() is a cancellation point, which the caller of an event does not expect. */
	syscall(SYS_close, probe);
	return alive;
}
