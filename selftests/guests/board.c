// SPDX-License-Identifier: MIT
/* board SCENARIO: programs for the recorder to trace inside a guest. */
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <stagetrace.h>

#include "kmod/guest.h"

#define FRAMES 10

struct camera {
	const char *name;
	uint32_t operand;
};

static void *camera_run(void *context)
{
	const struct camera *camera = context;
	stagetrace_stage_t detect = stagetrace_stage("shop", "detect", "PROCESS", 0);
	stagetrace_stream_t stream = stagetrace_stream_open(camera->name);
	int edu = open("/dev/edu0", O_WRONLY);

	for (int frame = 0; frame < FRAMES; frame++) {
		stagetrace_begin(detect, stream, frame);
		MUST(write(edu, &camera->operand, 4) == 4);
		stagetrace_end(detect, stream, frame);
	}
	/* This one belongs to no frame. */
	MUST(write(edu, &camera->operand, 4) == 4);
	return NULL;
}

/* Two cameras share the edu device, and the yard's jobs are far longer. */
static void offload(void)
{
	struct camera cameras[] = { { "door", 10 }, { "yard", 30000000 } };
	pthread_t thread;

	MUST(!pthread_create(&thread, NULL, camera_run, &cameras[0]));
	camera_run(&cameras[1]);
	pthread_join(thread, NULL);
}

static bool submitted;

static void *submit_run(void *unused)
{
	stagetrace_stage_t detect = stagetrace_stage("shop", "detect", "PROCESS", 0);
	stagetrace_stream_t stream = stagetrace_stream_open("door");

	MUST(!move_to_cpu(0));
	for (int frame = 0; frame < FRAMES; frame++) {
		stagetrace_begin(detect, stream, frame);
		MUST(!exercise("jobs 1 5 1"));
		stagetrace_end(detect, stream, frame);
	}
	MUST(!exercise("relay 5 5 1"));
	__atomic_store_n(&submitted, true, __ATOMIC_RELAXED);
	return NULL;
}

/*
 * Each of the door's frames submits a job. Five more start in interrupts of the yard's one frame.
 */
static void submit(void)
{
	stagetrace_stage_t count = stagetrace_stage("yard", "count", "PROCESS", 0);
	stagetrace_stream_t yard = stagetrace_stream_open("yard");
	pthread_t thread;

	MUST(!move_to_cpu(1));
	stagetrace_begin(count, yard, 0);
	MUST(!pthread_create(&thread, NULL, submit_run, NULL));
	while (!__atomic_load_n(&submitted, __ATOMIC_RELAXED))
		spin_ms(1);
	stagetrace_end(count, yard, 0);
	pthread_join(thread, NULL);
}

/* As on a kernel without CONFIG_BPF_SYSCALL. */
static void hide_bpf(void)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_bpf, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	MUST(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
		    &(struct sock_fprog){ ARRAY_SIZE(code), code }));
}

static stagetrace_stream_t door;

static void *handoff_end(void *frame)
{
	spin_ms(1);
	stagetrace_end(stagetrace_stage("shop", "handoff", "PROCESS", 0), door, *(int *)frame);
	return NULL;
}

static int open_descriptors(void)
{
	int count = 0;

	for (int fd = 0; fd < 256; fd++)
		count += fcntl(fd, F_GETFD) >= 0;
	return count;
}

/* 20 ms of work; 40 ms of sleep and a move to the other CPU; and an end on another thread. */
static void work(void)
{
	stagetrace_stage_t spin = stagetrace_stage("shop", "spin", "PROCESS", 0);
	stagetrace_stage_t nap = stagetrace_stage("shop", "nap", "PROCESS", 0);
	int descriptors = 0;
	int64_t spun = 0;

	door = stagetrace_stream_open("door");
	for (int frame = 0; frame < FRAMES; frame++) {
		int64_t before = now();
		pthread_t thread;

		stagetrace_begin(spin, door, frame);
		spin_ms(20);
		stagetrace_end(spin, door, frame);
		spun += now() - before;

		stagetrace_begin(nap, door, frame);
		sleep_ms(40);
		MUST(!move_to_cpu(frame % 2));
		stagetrace_end(nap, door, frame);

		stagetrace_begin(stagetrace_stage("shop", "handoff", "PROCESS", 0), door, frame);
		MUST(!pthread_create(&thread, NULL, handoff_end, &frame));
		pthread_join(thread, NULL);
		/* A thread's counter goes with it. */
		descriptors = descriptors ?: open_descriptors();
		MUST(open_descriptors() == descriptors);
	}
	/* The mean ns of a frame in spin, with the calls that mark it. */
	printf("%lld\n", (long long)spun / FRAMES);
}

/* Puts a pipe under the counter's descriptor, as a daemon might. The library must not read it. */
static void daemonize(void)
{
	stagetrace_stage_t stage = stagetrace_stage("shop", "spin", "PROCESS", 0);
	char text[64] = "";
	int ends[2];

	stagetrace_begin(stage, stagetrace_stream_open("door"), 0);
	MUST(!pipe2(ends, O_NONBLOCK) && write(ends[1], text, sizeof(text)) == sizeof(text));
	for (int fd = 3; fd < 32; fd++)
		if (fd != ends[0] && fd != ends[1])
			dup2(ends[0], fd);
	stagetrace_end(stage, stagetrace_stream_open("door"), 0);
	MUST(read(ends[0], text, sizeof(text)) == sizeof(text));
}

/* As a service with these two capabilities alone. */
static void become_monitor(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	uint32_t kept = CAP_TO_MASK(CAP_BPF) | CAP_TO_MASK(CAP_PERFMON);
	struct __user_cap_data_struct sets[2] = { [1] = { kept, kept, kept } };

	MUST(!setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ RLIM_INFINITY, RLIM_INFINITY }));
	MUST(!prctl(PR_SET_KEEPCAPS, 1, 0, 0, 0));
	become_nobody();
	MUST(!syscall(SYS_capset, &header, sets));
	MUST(!prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, CAP_BPF, 0, 0));
	MUST(!prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, CAP_PERFMON, 0, 0));
}

int main(int argc, char **argv)
{
	const char *scenario = argc > 1 ? argv[1] : "";

	if (!strcmp(scenario, "offload")) {
		offload();
	} else if (!strcmp(scenario, "submit")) {
		submit();
	} else if (!strcmp(scenario, "without-bpf")) {
		hide_bpf();
		execvp(argv[2], argv + 2);
		return 127;
	} else if (!strcmp(scenario, "work")) {
		work();
	} else if (!strcmp(scenario, "daemonize")) {
		daemonize();
	} else if (!strcmp(scenario, "spin")) {
		spin_ms(200);
	} else if (!strcmp(scenario, "as-monitor")) {
		become_monitor();
		execvp(argv[2], argv + 2);
		return 127;
	} else if (!strcmp(scenario, "as-nobody")) {
		become_nobody();
		execvp(argv[2], argv + 2);
		return 127;
	} else {
		return 2;
	}
	return 0;
}
