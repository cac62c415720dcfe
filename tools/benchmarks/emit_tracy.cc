// SPDX-License-Identifier: MIT
/*
 * emit_tracy: the ns that half of a Tracy zone takes, while a capture is connected. conda-forge has
 * Tracy's client but not tracy-capture, so a child stands in for that, and discards what it is sent.
 * The client listens and broadcasts on every interface: run it in a network namespace.
 */
#include <netinet/in.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include <common/TracyProtocol.hpp>
#include <tracy/Tracy.hpp>

#include "emit.h"

#define TRACY_PORT_NUMBER 8086
#define TRIES 1000

static void capture_run(void)
{
	static char buffer[1 << 20];
	const uint32_t version = tracy::ProtocolVersion;
	struct sockaddr_in address = { AF_INET, htons(TRACY_PORT_NUMBER),
				       { htonl(INADDR_LOOPBACK) } };
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	while (connect(fd, (struct sockaddr *)&address, sizeof(address)))
		usleep(10000);
	if (write(fd, tracy::HandshakeShibboleth, tracy::HandshakeShibbolethSize) > 0 &&
	    write(fd, &version, sizeof(version)) > 0)
		while (read(fd, buffer, sizeof(buffer)) > 0)
			;
	_exit(0);
}

static void burst(void)
{
	for (int i = 0; i < BURST_EVENTS / 2; i++) {
		ZoneScopedN("work");
	}
}

int main(void)
{
	if (!fork())
		capture_run();
	for (int i = 0; i < TRIES && !TracyIsConnected; i++)
		usleep(10000);
	bursts_time(burst);
	fflush(stdout);
	/* The client would wait for the capture to say that it has asked for everything. */
	_exit(!TracyIsConnected);
}
