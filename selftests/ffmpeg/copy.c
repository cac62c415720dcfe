// SPDX-License-Identifier: MIT
/*
 * Built with -DNUMBER=N -DMAJOR=M as a stand-in for one copy of libavcodec, whose calls give N.
 * With -DUSER, as a library that uses such a copy through a tail call. With neither, as a program
 * that loads those privately, as Python does, and prints what each gives.
 */
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>

void *avcodec_alloc_context3(const void *codec);
int avcodec_send_packet(void *context, const void *packet);

#if defined(NUMBER)
static const char class[] = "AVCodecContext";

unsigned int avcodec_version(void)
{
	return MAJOR << 16;
}

void *avcodec_alloc_context3(const void *codec)
{
	static const void *context[256] = { class };

	return context;
}

int avcodec_send_packet(void *context, const void *packet)
{
	errno = NUMBER;
	return NUMBER;
}
#elif defined(USER)
void *make(void)
{
	return avcodec_alloc_context3(NULL);
}

int feed(void *context)
{
	return avcodec_send_packet(context, NULL);
}
#else
int main(int argc, char **argv)
{
	while (*++argv) {
		void *user = dlopen(*argv, RTLD_NOW | RTLD_LOCAL);
		void *(*make)(void) = dlsym(user, "make");
		int (*feed)(void *) = dlsym(user, "feed");
		int result = feed(make());

		printf("%d:%d ", result, errno);
	}
	return 0;
}
#endif
