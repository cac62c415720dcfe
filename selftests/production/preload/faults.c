// SPDX-License-Identifier: MIT
/*
 * For LD_PRELOAD into the recorder. Once there is a file named "freeze", the disk stands still for
 * five seconds. While there is one named "step", the wall clock is a year behind. Opening the
 * file $HUNG_FILE never returns, as reading does for a process that hangs in a page fault.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))
#define YEAR (365 * 86400L)

static void freeze(void)
{
	if (access("freeze", F_OK))
		return;
	sleep(5);
	unlink("freeze");
}

int open64(const char *path, int flags, ...)
{
	va_list arguments;
	int mode;

	va_start(arguments, flags);
	mode = flags & O_CREAT ? va_arg(arguments, int) : 0;
	va_end(arguments);
	if (!strcmp(path, getenv("HUNG_FILE") ?: "")) {
		close(creat("reached", 0644));
		sleep(60);
	}
	return REAL(open64)(path, flags, mode);
}

ssize_t write(int fd, const void *data, size_t size)
{
	struct stat status;

	if (fd > STDERR_FILENO && !fstat(fd, &status) && S_ISREG(status.st_mode))
		freeze();
	return REAL(write)(fd, data, size);
}

int renameat(int from_directory, const char *from, int to_directory, const char *to)
{
	freeze();
	return REAL(renameat)(from_directory, from, to_directory, to);
}

int clock_gettime(clockid_t clock, struct timespec *now)
{
	int result = REAL(clock_gettime)(clock, now);

	if (clock == CLOCK_REALTIME && !access("step", F_OK))
		now->tv_sec -= YEAR;
	return result;
}

time_t time(time_t *result)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	if (result)
		*result = now.tv_sec;
	return now.tv_sec;
}
