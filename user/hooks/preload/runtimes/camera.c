// SPDX-License-Identifier: MIT
/*
 * No hook sees every close(), so an entry of cameras[] is valid only while its descriptor still
 * refers to the same device. A thread claims an entry by its @key. Any thread may write the other
 * words, relaxed: at worst one call is not reported.
 */
#include "hooks/preload/runtimes/camera.h"

#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <linux/videodev2.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/util.h"
#include "hooks/preload/loaded_file.h"
#include "hooks/preload/runtimes/open_calls.h"
#include "hooks/preload/runtimes/report.h"
#include "hooks/preload/runtimes/vendors.h"
#include "sdk/layout.h"

/* Four descriptors for each of the 256 video devices that Linux can have. */
#define MAX_CAMERAS 1024
#define IS_REPORTED ((uintptr_t)0x76346c3263616d21ULL)

/* struct v4l2_buffer, whose time stamp has either width on 32 bits. */
#define BUFFER_WITH(stamp)                                \
	struct {                                          \
		uint32_t index, type, used, flags, field; \
		stamp seconds, microseconds;              \
		struct v4l2_timecode timecode;            \
		uint32_t sequence, memory;                \
		unsigned long place;                      \
		uint32_t length, reserved, request;       \
	}
typedef BUFFER_WITH(long) short_buffer;
typedef BUFFER_WITH(int64_t) long_buffer;

static struct camera {
	int key; /* its descriptor plus one, or zero if the entry is free */
	uint32_t device; /* its device number, or zero if the descriptor is not a camera */
	uint32_t rate; /* in frames for each 1,000 s */
	uint32_t frame_size, filled, sequence; /* for read() */
	int watched; /* for an epoll: the descriptor of the camera that it watches, plus one */
} cameras[MAX_CAMERAS];
static unsigned int camera_count; /* no entry from here on has ever been claimed */

bool has_cameras;

/*
 * A camera that one of these libraries opens is not reported. They have stages of their own, or
 * pass the frames on from a thread of their own.
 */
static const char *const frameworks[] = { "*/libgst*", "*/libav*", "*/libcamera*" };

static uint32_t device_of(int fd)
{
	struct stat status;

	return !fstat(fd, &status) && S_ISCHR(status.st_mode) ? (uint32_t)status.st_rdev : 0;
}

/* The entry of @fd, which may be a camera's or an epoll's; or NULL. */
static struct camera *entry_find(int fd)
{
	struct camera *end = cameras + load_relaxed(&camera_count);

	for (struct camera *entry = cameras; fd >= 0 && fd < INT_MAX && entry < end; entry++)
		if (load_relaxed(&entry->key) == fd + 1)
			return entry;
	return NULL;
}

static void entry_free(struct camera *entry)
{
	if (!entry)
		return;
	if (__atomic_exchange_n(&entry->device, 0, __ATOMIC_RELAXED))
		runtime_forget((uintptr_t)entry);
	store_relaxed(&entry->watched, 0);
	store_release(&entry->key, 0);
}

/* NULL unless @fd is a camera. */
static struct camera *camera_find(int fd)
{
	struct camera *camera = entry_find(fd);
	uint32_t device = camera ? load_relaxed(&camera->device) : 0;
	int saved_errno = errno;

	if (device && device != device_of(fd)) {
		entry_free(camera);
		device = 0;
	}
	errno = saved_errno;
	return device ? camera : NULL;
}

/* Frees the entries of cameras that have been closed, and of the epolls that watched them. */
static void entries_sweep(void)
{
	for (struct camera *entry = cameras; entry < cameras + load_relaxed(&camera_count);
	     entry++) {
		int watched = load_relaxed(&entry->watched);

		if (!camera_find(load_relaxed(&entry->key) - 1) && watched &&
		    !camera_find(watched - 1))
			entry_free(entry);
	}
}

static struct camera *entry_get(int fd)
{
	struct camera *entry = entry_find(fd);

	if (!entry)
		entries_sweep();
	for (unsigned int i = 0; !entry && i < MAX_CAMERAS; i++) {
		unsigned int count = load_relaxed(&camera_count);
		int none = 0;

		if (compare_swap(&cameras[i].key, &none, fd + 1))
			entry = &cameras[i];
		while (entry && count <= i && !compare_swap(&camera_count, &count, i + 1))
			continue;
	}
	return entry;
}

static bool camera_ask(int fd, unsigned long request, void *argument)
{
	return !syscall(SYS_ioctl, fd, request, argument);
}

static bool caller_is_framework(const void *caller)
{
	struct loaded_file file;

	for (size_t i = 0; i < ARRAY_SIZE(frameworks); i++)
		if (loaded_file_at(&file, caller) && !fnmatch(frameworks[i], file.path, 0))
			return true;
	return false;
}

/* A codec has a capture queue too, and an output queue beside it. Zero if @fd is no camera. */
static uint32_t camera_type(int fd)
{
	const uint32_t outputs = V4L2_CAP_VIDEO_M2M | V4L2_CAP_VIDEO_M2M_MPLANE |
				 V4L2_CAP_VIDEO_OUTPUT | V4L2_CAP_VIDEO_OUTPUT_MPLANE;
	struct v4l2_capability device = { 0 };
	uint32_t can;

	camera_ask(fd, VIDIOC_QUERYCAP, &device);
	can = device.capabilities & V4L2_CAP_DEVICE_CAPS ? device.device_caps : device.capabilities;
	return can & outputs			   ? 0 :
	       can & V4L2_CAP_VIDEO_CAPTURE	   ? V4L2_BUF_TYPE_VIDEO_CAPTURE :
	       can & V4L2_CAP_VIDEO_CAPTURE_MPLANE ? V4L2_BUF_TYPE_VIDEO_CAPTURE_MPLANE :
						     0;
}

static void camera_inspect(int fd, const void *caller)
{
	struct v4l2_streamparm parameters = { .type = caller_is_framework(caller) ?
							      0 :
							      camera_type(fd) };
	const struct v4l2_fract *period = &parameters.parm.capture.timeperframe;
	struct v4l2_format format = { .type = parameters.type };
	bool is_known = camera_find(fd);
	struct camera *camera = format.type ? entry_get(fd) : NULL;

	if (!camera) {
		entry_free(camera_find(fd));
		return;
	}
	store_relaxed(&camera->rate,
		      camera_ask(fd, VIDIOC_G_PARM, &parameters) && period->numerator ?
			      1000ULL * period->denominator / period->numerator :
			      0);
	store_relaxed(&camera->frame_size,
		      camera_ask(fd, VIDIOC_G_FMT, &format) ? format.fmt.pix.sizeimage : 0);
	store_relaxed(&camera->filled, 0);
	if (!is_known) {
		char link[32], path[128] = "";

		snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
		if (readlink(link, path, sizeof(path) - 1) < 0)
			*path = '\0';
		runtime_describe((uintptr_t)camera, path);
		store_relaxed(&camera->watched, 0);
		store_relaxed(&camera->device, device_of(fd));
		store_relaxed(&has_cameras, true);
	}
}

static struct runtime_call camera_report(int fd)
{
	return (struct runtime_call){ .role = ROLE_CAPTURE,
				      .runtime = "V4L2",
				      .object = (uintptr_t)entry_find(fd) };
}

static void camera_enter(camera_call *call, int fd)
{
	struct runtime_call report = camera_report(fd);

	*call = IS_REPORTED;
	open_call_enter(call, &report, false);
}

/* The size in the request's number differs with that of the time stamp. */
static bool request_dequeues(unsigned long request)
{
	size_t size = _IOC_SIZE(request);

	return camera_request_is(request) && _IOC_NR(request) == _IOC_NR(VIDIOC_DQBUF) &&
	       size >= sizeof(short_buffer) && size <= sizeof(long_buffer);
}

static enum runtime_outcome camera_dequeued(int fd, unsigned long request, const void *argument,
					    int result)
{
	const short_buffer *narrow = argument;
	const long_buffer *wide = argument;
	bool is_wide = _IOC_SIZE(request) == sizeof(*wide);
	const struct camera *camera = entry_find(fd);
	uint64_t time;

	if (result || !camera ||
	    (narrow->type != V4L2_BUF_TYPE_VIDEO_CAPTURE &&
	     narrow->type != V4L2_BUF_TYPE_VIDEO_CAPTURE_MPLANE))
		return OUTCOME_NOT_YET;
	time = (uint64_t)(is_wide ? wide->seconds : narrow->seconds) * NS_PER_S +
	       (uint64_t)(is_wide ? wide->microseconds : narrow->microseconds) * NS_PER_US;
	if ((narrow->flags & V4L2_BUF_FLAG_TIMESTAMP_MASK) != V4L2_BUF_FLAG_TIMESTAMP_MONOTONIC)
		time = 0;
	runtime_arrival((int64_t)time, is_wide ? wide->sequence : narrow->sequence,
			load_relaxed(&camera->rate));
	return OUTCOME_DONE;
}

static void camera_configured(int fd, unsigned long request, int result, const void *caller)
{
	int saved_errno = errno;

	if (result)
		return;
	switch ((uint32_t)request) {
	case VIDIOC_QUERYCAP:
	case VIDIOC_G_FMT:
	case VIDIOC_S_FMT:
	case VIDIOC_S_PARM:
	case VIDIOC_STREAMON:
		camera_inspect(fd, caller);
		break;
	case VIDIOC_STREAMOFF:
		entry_free(camera_find(fd));
		break;
	default:
		break;
	}
	errno = saved_errno;
}

void camera_before_ioctl(camera_call *call, int fd, unsigned long request)
{
	if (request_dequeues(request) && camera_find(fd))
		camera_enter(call, fd);
}

void camera_after_ioctl(camera_call *call, int fd, unsigned long request, const void *argument,
			int result, const void *caller)
{
	if (*call)
		open_call_leave(call, camera_dequeued(fd, request, argument, result));
	else
		camera_configured(fd, request, result, caller);
}

void camera_before_read(camera_call *call, int fd)
{
	const struct camera *entry = entry_find(fd);
	int watched = entry ? load_relaxed(&entry->watched) - 1 : -1, saved_errno = errno;
	struct stat status;

	if (!entry)
		return;
	/* @fd is a camera, or an epoll that watches one. An epoll's st_mode has no file type. */
	if (camera_find(fd))
		camera_enter(call, fd);
	else if (camera_find(watched) && !fstat(fd, &status) && !(status.st_mode & S_IFMT))
		camera_enter(call, watched);
	errno = saved_errno;
}

/* A frame may be read in parts. No read gives more than the rest of one. */
static enum runtime_outcome camera_has_read(int fd, size_t size, ssize_t result)
{
	struct camera *camera = entry_find(fd);

	if (result <= 0 || !camera || !load_relaxed(&camera->device))
		return OUTCOME_NOT_YET;
	if ((size_t)result == size &&
	    fetch_add(&camera->filled, size) + size < load_relaxed(&camera->frame_size))
		return OUTCOME_NOT_YET;
	store_relaxed(&camera->filled, 0);
	runtime_arrival(0, fetch_add(&camera->sequence, 1), load_relaxed(&camera->rate));
	return OUTCOME_DONE;
}

void camera_after_read(camera_call *call, int fd, size_t size, ssize_t result)
{
	open_call_leave(call, camera_has_read(fd, size, result));
}

void camera_before_poll(camera_call *call, const struct pollfd *fds, nfds_t count)
{
	for (nfds_t i = 0; fds && !*call && i < count; i++)
		if (fds[i].events & (POLLIN | POLLRDNORM) && camera_find(fds[i].fd))
			camera_enter(call, fds[i].fd);
}

void camera_before_select(camera_call *call, int count, const fd_set *readable)
{
	/* The set may be larger than an fd_set, which FD_ISSET() would refuse. */
	const unsigned long *words = (const void *)readable;
	const int bits = sizeof(*words) * CHAR_BIT;

	for (unsigned int i = 0; readable && !*call && i < load_relaxed(&camera_count); i++) {
		int fd = load_relaxed(&cameras[i].key) - 1;

		if (fd >= 0 && fd < count && words[fd / bits] >> fd % bits & 1 && camera_find(fd))
			camera_enter(call, fd);
	}
}

void camera_after_wait(camera_call *call)
{
	open_call_leave(call, OUTCOME_NOT_YET);
}

void camera_note_epoll(int epoll, int fd, bool added)
{
	struct camera *entry;

	if (epoll < 0 || !camera_find(fd))
		return;
	camera_find(epoll); /* It may have the number of a camera that was closed. */
	entry = added ? entry_get(epoll) : entry_find(epoll);
	if (entry && added)
		store_relaxed(&entry->watched, fd + 1);
	else if (entry && load_relaxed(&entry->watched) == fd + 1)
		entry_free(entry);
}

#if HAS_TRAMPOLINE

static int call_fd(const struct native_call *call)
{
	return (int)NATIVE_VALUE(call, INT(0));
}

void libv4l2_before_read(struct native_call *call)
{
	if (camera_find(call_fd(call)))
		call->report = camera_report(call_fd(call));
}

void libv4l2_after_read(struct native_call *call)
{
	if (call->report.role)
		call->outcome = camera_has_read(call_fd(call), NATIVE_VALUE(call, ARG(2)),
						(ssize_t)NATIVE_VALUE(call, ARG(RESULT)));
}

void libv4l2_before_ioctl(struct native_call *call)
{
	if (request_dequeues(NATIVE_VALUE(call, INT(1))))
		libv4l2_before_read(call);
}

void libv4l2_after_ioctl(struct native_call *call)
{
	int result = (int)NATIVE_VALUE(call, INT(RESULT));
	unsigned long request = NATIVE_VALUE(call, INT(1));

	if (call->report.role)
		call->outcome = camera_dequeued(call_fd(call), request,
						(const void *)NATIVE_VALUE(call, ARG(2)), result);
	else
		camera_configured(call_fd(call), request, result, call->caller);
}

#endif
