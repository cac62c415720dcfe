// SPDX-License-Identifier: MIT
/*
 * No hook sees every close(), so an entry of cameras[] is valid only while its descriptor still
 * refers to the same device. Any thread may write any word here, relaxed: at worst one call is not
 * reported.
 */
#include "hooks/preload/runtimes/camera.h"

#include <errno.h>
#include <fnmatch.h>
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

#define MAX_FD 1024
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
	uint32_t device; /* its device number, or zero if the descriptor is not a camera */
	uint32_t rate; /* in frames for each 1,000 s */
	uint32_t frame_size, filled, sequence; /* for read() */
	int watched; /* for an epoll: the descriptor of the camera that it watches, plus one */
} cameras[MAX_FD];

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

static uintptr_t camera_object(int fd)
{
	return (uintptr_t)&cameras[fd];
}

static void camera_close(int fd)
{
	if (__atomic_exchange_n(&cameras[fd].device, 0, __ATOMIC_RELAXED))
		runtime_forget(camera_object(fd));
}

static bool camera_is(int fd)
{
	uint32_t device = fd >= 0 && fd < MAX_FD ? load_relaxed(&cameras[fd].device) : 0;
	int saved_errno = errno;

	if (device && device != device_of(fd)) {
		camera_close(fd);
		device = 0;
	}
	errno = saved_errno;
	return device;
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
	struct camera *camera = &cameras[fd];

	if (!format.type) {
		camera_close(fd);
		return;
	}
	store_relaxed(&camera->rate,
		      camera_ask(fd, VIDIOC_G_PARM, &parameters) && period->numerator ?
			      1000ULL * period->denominator / period->numerator :
			      0);
	store_relaxed(&camera->frame_size,
		      camera_ask(fd, VIDIOC_G_FMT, &format) ? format.fmt.pix.sizeimage : 0);
	store_relaxed(&camera->filled, 0);
	if (!camera_is(fd)) {
		char link[32], path[128] = "";

		snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
		if (readlink(link, path, sizeof(path) - 1) < 0)
			*path = '\0';
		runtime_describe(camera_object(fd), path);
		store_relaxed(&camera->device, device_of(fd));
		store_relaxed(&has_cameras, true);
	}
}

static struct runtime_call camera_report(int fd)
{
	return (struct runtime_call){ .role = ROLE_CAPTURE,
				      .runtime = "V4L2",
				      .object = camera_object(fd) };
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
	uint64_t time;

	if (result || (narrow->type != V4L2_BUF_TYPE_VIDEO_CAPTURE &&
		       narrow->type != V4L2_BUF_TYPE_VIDEO_CAPTURE_MPLANE))
		return OUTCOME_NOT_YET;
	time = (uint64_t)(is_wide ? wide->seconds : narrow->seconds) * NS_PER_S +
	       (uint64_t)(is_wide ? wide->microseconds : narrow->microseconds) * NS_PER_US;
	if ((narrow->flags & V4L2_BUF_FLAG_TIMESTAMP_MASK) != V4L2_BUF_FLAG_TIMESTAMP_MONOTONIC)
		time = 0;
	runtime_arrival((int64_t)time, is_wide ? wide->sequence : narrow->sequence,
			load_relaxed(&cameras[fd].rate));
	return OUTCOME_DONE;
}

static void camera_configured(int fd, unsigned long request, int result, const void *caller)
{
	int saved_errno = errno;

	if (result || fd < 0 || fd >= MAX_FD)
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
		camera_close(fd);
		break;
	default:
		break;
	}
	errno = saved_errno;
}

void camera_before_ioctl(camera_call *call, int fd, unsigned long request)
{
	if (request_dequeues(request) && camera_is(fd))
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
	int watched = fd >= 0 && fd < MAX_FD ? load_relaxed(&cameras[fd].watched) - 1 : -1;
	struct stat status;
	int saved_errno = errno;

	/* @fd is a camera, or an epoll that watches one. An epoll's st_mode has no file type. */
	if (camera_is(fd))
		camera_enter(call, fd);
	else if (camera_is(watched) && !fstat(fd, &status) && !(status.st_mode & S_IFMT))
		camera_enter(call, watched);
	errno = saved_errno;
}

/* A frame may be read in parts. No read gives more than the rest of one. */
static enum runtime_outcome camera_has_read(int fd, size_t size, ssize_t result)
{
	struct camera *camera = &cameras[fd];

	if (result <= 0 || !load_relaxed(&camera->device))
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
		if (fds[i].events & (POLLIN | POLLRDNORM) && camera_is(fds[i].fd))
			camera_enter(call, fds[i].fd);
}

void camera_before_select(camera_call *call, int count, const fd_set *readable)
{
	for (int fd = 0; readable && !*call && fd < MIN(count, MAX_FD); fd++)
		if (load_relaxed(&cameras[fd].device) && FD_ISSET(fd, readable) && camera_is(fd))
			camera_enter(call, fd);
}

void camera_after_wait(camera_call *call)
{
	open_call_leave(call, OUTCOME_NOT_YET);
}

void camera_note_epoll(int epoll, int fd, bool added)
{
	int watched = fd + 1;

	if (epoll < 0 || epoll >= MAX_FD || !camera_is(fd))
		return;
	if (added)
		store_relaxed(&cameras[epoll].watched, watched);
	else
		compare_swap(&cameras[epoll].watched, &watched, 0);
}

#if HAS_TRAMPOLINE

static int call_fd(const struct native_call *call)
{
	return (int)NATIVE_VALUE(call, INT(0));
}

void libv4l2_before_read(struct native_call *call)
{
	if (camera_is(call_fd(call)))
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
