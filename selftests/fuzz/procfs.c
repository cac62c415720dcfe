// SPDX-License-Identifier: MIT
/*
 * The files of /proc and of cgroups, as file_tree.h has them. In each round they are read by the
 * samplers, and by all that looks at a process or a thread.
 */
#include <stdarg.h>

#include "base/proc.h"
#include "fuzz/file_tree.h"
#include "fuzz/stored_events.h"
#include "source/elf/mapping.h"
#include "source/bpf/sockets.h"
#include "source/sample/sampler.h"
#include "source/waits/task.h"

#define MAX_ROUNDS 3
/* Above any that the kernel gives out. */
#define PID 9999999
#define PROCESS "/proc/9999999/"
#define THREAD PROCESS "task/1/"

static const char *const paths[] = {
	"/proc/stat",
	"/proc/meminfo",
	"/proc/net/dev",
	"/proc/diskstats",
	"/proc/pressure/cpu",
	PROCESS "stat",
	PROCESS "status",
	PROCESS "cgroup",
	PROCESS "maps",
	PROCESS "net/udp",
	PROCESS "fdinfo/3",
	THREAD "stat",
	THREAD "status",
	THREAD "schedstat",
	THREAD "syscall",
	"/sys/fs/cgroup/a/cpu.stat",
	"/sys/fs/cgroup/cpu/cpu.stat",
	NULL,
};

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker has chosen these names. */
/* Only the samplers take another root. The other readers are led there by the process's id. */
int __wrap_open(const char *path, int flags, ...)
{
	char moved[PATH_MAX];
	va_list rest;
	int mode;

	va_start(rest, flags);
	mode = flags & O_CREAT ? va_arg(rest, int) : 0;
	va_end(rest);
	if (strncmp(path, PROCESS, strlen(PROCESS)) != 0)
		return openat(AT_FDCWD, path, flags, mode);
	snprintf(moved, sizeof(moved), "%s%s", tree.root, path);
	return openat(AT_FDCWD, moved, flags, mode);
}

FILE *__wrap_fopen(const char *path, const char *mode)
{
	int fd = *mode == 'r' ? __wrap_open(path, O_RDONLY) :
				__wrap_open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644);

	return fd < 0 ? NULL : fdopen(fd, mode);
}

int __wrap_open64(const char *path, int flags, ...) __attribute__((alias("__wrap_open")));
FILE *__wrap_fopen64(const char *path, const char *mode) __attribute__((alias("__wrap_fopen")));
/* NOLINTEND(bugprone-reserved-identifier) */

static size_t list_one(void *context, pid_t pids[SAMPLE_MAX_PROCESSES])
{
	pids[0] = PID;
	return 1;
}

static void sample(struct sampler *sampler, int64_t now)
{
	sampler_begin(sampler, now);
	system_sample_cpu(sampler);
	system_sample_memory(sampler);
	system_sample_network(sampler);
	system_sample_disk(sampler);
	process_sample(sampler);
	drm_sample(sampler);
	require(!sampler_flush(sampler, &(struct event_sink){ require_storable, sampler->names }));
}

static void look(struct task *task)
{
	struct event wait = { 0 };
	uid_t user;

	proc_user(PID, &user);
	task_update(task);
	task_own_id(task);
	require(!task_find_wait(task, &wait) || wait.reason < WAIT_REASON_COUNT);
#if WITH_BPF
	struct sockets sockets = { .pid = PID };

	sockets_start(&sockets);
	sockets_release(&sockets);
	mapping_find(PID, "lib*.so", &(struct mapping){ 0 });
#endif
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor in = { data, data + size, false };
	struct task task = { .pid = PID, .id = 1, .fd = -1 };
	struct names names = { 0 };
	struct sampler sampler = {
		.name = "proc", .root = tree.root, .names = &names, .processes = { list_one }
	};
	char path[PATH_MAX];

	if (tree_reset(paths))
		require(!symlink("/dev/dri/renderD128", tree_prepare(path, PROCESS "fd/3")));
	for (int round = 1; round <= MAX_ROUNDS && cursor_left(&in); round++) {
		tree_fill(&in);
		sample(&sampler, round * NS_PER_S);
		look(&task);
	}
	task_close(&task);
	sampler_release(&sampler);
	names_release(&names);
	return 0;
}
