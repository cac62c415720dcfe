// SPDX-License-Identifier: MIT
/*
 * Taking a probe out waits for several RCU grace periods. Perf events wait one after another, under
 * a lock that holds up new probes as well, so multi-uprobe links are used where the kernel has
 * them.
 */
#include "source/bpf/attach.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/array.h"
#include "base/util.h"
#include "source/bpf/realtime.h"

#define UPROBE_TYPE "/sys/bus/event_source/devices/uprobe/type"
#define UPROBE_SEMAPHORE_SHIFT 32

#define MAX_CLOSERS 256
#define CLOSER_STACK (256 << 10)

/* BPF_TRACE_UPROBE_MULTI and its part of union bpf_attr, from Linux 6.6, which libbpf 1.1 lacks. */
#define ATTACH_MULTI ((enum bpf_attach_type)48)
struct multi_request {
	uint32_t program, target, attach_type, link_flags;
	uint64_t path, offsets, semaphores, cookies;
	uint32_t count, flags, pid, unused;
};

static unsigned int closers;

static int multi_create(const struct uprobes *uprobes, const char *path, pid_t pid)
{
	struct multi_request request = { .program = uprobes->program,
					 .attach_type = ATTACH_MULTI,
					 .path = (uintptr_t)path,
					 .offsets = (uintptr_t)uprobes->offsets,
					 .semaphores = (uintptr_t)uprobes->semaphores,
					 .count = uprobes->count,
					 .pid = pid };
	int fd = syscall(SYS_bpf, BPF_LINK_CREATE, &request, sizeof(request));

	return fd < 0 ? -errno : fd;
}

/*
 * Test for working multi-uprobe links. A directory cannot be probed, so these calls attach nothing.
 * The first kernels with such links traced only a process's main thread. The fix for that also
 * began to refuse a negative pid with EINVAL, which is how we detect it.
 */
static bool multi_try(void)
{
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = ATTACH_MULTI);
	const struct bpf_insn nothing[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
					    { .code = BPF_JMP | BPF_EXIT } };
	struct uprobes uprobes = { .offsets = &(uint64_t){ 0 }, .count = 1 };
	bool works;

	uprobes.program = bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "Dual BSD/GPL", nothing,
					ARRAY_SIZE(nothing), &options);
	if (uprobes.program < 0)
		return false;
	works = multi_create(&uprobes, "/", getpid()) == -EBADF &&
		multi_create(&uprobes, "/", -getpid()) == -EINVAL;
	close(uprobes.program);
	return works;
}

static bool multi_works(void)
{
	static int works = -1;

	if (works < 0)
		works = multi_try();
	return works;
}

bool links_follow_memory(void)
{
	return !multi_works();
}

enum bpf_attach_type links_attach_type(void)
{
	return multi_works() ? ATTACH_MULTI : 0;
}

static int attached_keep(struct attached *attached, int fd)
{
	if (fd < 0)
		return fd;
	if (array_reserve(attached->fds, attached->capacity, attached->count + 1)) {
		close(fd);
		return -ENOMEM;
	}
	attached->fds[attached->count++] = fd;
	return 0;
}

static int attach_event(struct attached *attached, int program, struct perf_event_attr *attributes,
			pid_t pid, int cpu)
{
	int fd, err;

	attributes->size = sizeof(*attributes);
	fd = syscall(SYS_perf_event_open, attributes, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	err = attached_keep(attached, fd < 0 ? -errno : fd);
	if (!err && ioctl(fd, PERF_EVENT_IOC_SET_BPF, program))
		err = -errno;
	return err;
}

static int uprobe_type(void)
{
	static int type;
	FILE *file = type > 0 ? NULL : fopen(UPROBE_TYPE, "re");

	if (file) {
		if (fscanf(file, "%d", &type) != 1)
			type = 0;
		fclose(file);
	}
	return type > 0 ? type : -EOPNOTSUPP;
}

int links_check_uprobes(void)
{
	return MIN(uprobe_type(), 0);
}

/*
 * Older kernels compare with the main thread's address space, which that thread gives up when it
 * ends. There is no cheap test for this, so it goes by the version.
 */
bool attach_outlives_main_thread(void)
{
	struct utsname kernel;

	return multi_works() && !uname(&kernel) && kernel_version(&kernel) >= KERNEL(6, 12, 0);
}

/* A multi-uprobe link can only be tied to the main thread. */
bool attach_needs_plain_program(pid_t pid, pid_t thread)
{
	return multi_works() && thread != pid;
}

int attach_uprobes(struct attached *attached, pid_t pid, pid_t thread,
		   const struct uprobes *uprobes)
{
	char path[32];
	int err = 0;

	snprintf(path, sizeof(path), "/proc/self/fd/%d", uprobes->file);
	if (multi_works() && thread == pid)
		return attached_keep(attached, multi_create(uprobes, path, pid));
	for (size_t i = 0; i < uprobes->count && !err; i++) {
		uint64_t semaphore = uprobes->semaphores ? uprobes->semaphores[i] : 0;
		struct perf_event_attr attributes = {
			.type = uprobe_type(),
			.config = semaphore << UPROBE_SEMAPHORE_SHIFT,
			.uprobe_path = (uintptr_t)path,
			.probe_offset = uprobes->offsets[i],
		};

		err = attach_event(attached, uprobes->program, &attributes, thread, -1);
	}
	return err;
}

/* A tracepoint's program runs on every CPU, whichever one its event names. */
int attach_tracepoint(struct attached *attached, int program, int id)
{
	struct perf_event_attr attributes = { .type = PERF_TYPE_TRACEPOINT, .config = id };

	return attach_event(attached, program, &attributes, -1, MAX(sched_getcpu(), 0));
}

int attach_raw_tracepoint(struct attached *attached, int program, const char *name)
{
	return attached_keep(attached, bpf_raw_tracepoint_open(name, program));
}

static void *closer_run(void *fd)
{
	close((int)(intptr_t)fd);
	__atomic_sub_fetch(&closers, 1, __ATOMIC_RELAXED);
	return NULL;
}

void attached_release(struct attached *attached)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	pthread_attr_setstacksize(&attributes, CLOSER_STACK);
	while (attached->count) {
		void *fd = (void *)(intptr_t)attached->fds[--attached->count];

		if (__atomic_add_fetch(&closers, 1, __ATOMIC_RELAXED) > MAX_CLOSERS ||
		    pthread_create(&thread, &attributes, closer_run, fd))
			closer_run(fd);
	}
	pthread_attr_destroy(&attributes);
	free(attached->fds);
	*attached = (struct attached){ 0 };
}

bool attach_is_closing(void)
{
	return __atomic_load_n(&closers, __ATOMIC_RELAXED);
}
