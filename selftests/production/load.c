// SPDX-License-Identifier: MIT
/*
 * load: hold 64 MiB, and for a second and a half send datagrams to itself over loopback.
 * Prints the percentage of a core that it got meanwhile, and the bytes that it sent a second.
 */
#include <netinet/in.h>
#include <stdio.h>
#include <sys/mman.h>
#include <time.h>

#include "base/util.h"
#include "sdk/counter.h"

#define MEMORY (64 << 20)
#define LENGTH (1500 * NS_PER_MS)

int main(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr = { htonl(INADDR_LOOPBACK) } };
	int64_t start = monotonic_read(), sent = 0;
	char *memory = mmap(NULL, MEMORY, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	socklen_t size = sizeof(address);
	int fd = socket(AF_INET, SOCK_DGRAM, 0);
	double seconds;

	if (memory == MAP_FAILED || bind(fd, (struct sockaddr *)&address, size) ||
	    getsockname(fd, (struct sockaddr *)&address, &size) ||
	    connect(fd, (struct sockaddr *)&address, size))
		return 1;
	while (monotonic_read() - start < LENGTH) {
		sent += send(fd, memory, 1000, 0);
		recv(fd, memory, 1000, MSG_DONTWAIT);
	}
	seconds = (double)(monotonic_read() - start) / NS_PER_S;
	printf("%f %f\n", 100 * (double)clock() / CLOCKS_PER_SEC / seconds, (double)sent / seconds);
	return 0;
}
