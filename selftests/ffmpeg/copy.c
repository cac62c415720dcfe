// SPDX-License-Identifier: MIT
/*
 * Built with -DNUMBER=N -DMAJOR=M as a stand-in for one copy of libavcodec, whose calls give N.
 * With -DUSER, as a library that uses such a copy through a tail call. With neither, as a program
 * that loads those privately, as Python does, and prints what each gives.
 */
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

void *avcodec_alloc_context3(const void *codec);
int avcodec_send_packet(void *context, const void *packet);
const void *av_find_input_format(const char *name);
int avformat_open_input(void **input, const char *url, const void *format, void *options);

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

const void *av_find_input_format(const char *name)
{
	return class;
}

int avformat_open_input(void **input, const char *url, const void *format, void *options)
{
	return -NUMBER;
}
#elif defined(USER)
int open_input(void **input)
{
	return avformat_open_input(input, "camera", av_find_input_format("v4l2"), NULL);
}

/* Nothing in this call belongs to one copy. */
int open_file(void **input)
{
	return avformat_open_input(input, "file", NULL, NULL);
}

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
		int (*open_input)(void **) = dlsym(user, "open_input");
		int (*open_file)(void **) = dlsym(user, "open_file");
		int opened = open_input(&(void *){ NULL }), result = feed(make());

		printf("%d:%d:%d", -opened, result, errno);
		printf(":%d ", -open_file(&(void *){ NULL }));
		if (getenv("UNLOAD"))
			dlclose(user);
	}
	return 0;
}
#endif
