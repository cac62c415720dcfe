// SPDX-License-Identifier: MIT
/*
 * probed calls COUNT [empty]: prints what a call of probed() takes in the median burst, in ns.
 * With "empty", it first
 * puts a program that does nothing on the function's entry and return instruction.
 * probed first: calls it once, and writes the time of that call, in ns since 1970, to "first".
 * probed start COMMAND...: prints the ms from starting it to such a call, and its peak in MiB.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/util.h"
#include "model/clock.h"

#define BURST 20

void probed(long frame);

static volatile long sink;

__attribute__((noinline)) void probed(long frame)
{
	sink = frame;
}

#if WITH_BPF
#include <bpf/bpf.h>

#include "source/bpf/links.h"
#include "source/bpf/plan.h"
#include "source/elf/symbols.h"

/* The same places as --probe chooses, and the same kind of link. */
static int probe_with_nothing(void)
{
	const struct bpf_insn nothing[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
					    { .code = BPF_JMP | BPF_EXIT } };
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = links_attach_type());
	const struct probe_spec spec = { .points = { { .file = "self", .name = "probed" } },
					 .point_count = 1 };
	int program = bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "GPL", nothing, ARRAY_SIZE(nothing),
				    &options);
	static struct links links;
	struct plans plans = { .spec = &spec };
	const struct plan *plan;
	struct error error;
	int err;

	err = plans_get(&plans, 0, symbols_open_file("/proc/self/exe"), &plan, &error);
	for (size_t i = 0; !err && i < plan->count; i++)
		err = links_add_uprobes(&links, getpid(),
					&(struct uprobes){ .program = program,
							   .file = plan->file,
							   .offsets = plan->groups[i].offsets,
							   .count = plan->groups[i].count });
	return err;
}
#else
#define probe_with_nothing() (-1)
#endif

static int by_value(const void *left, const void *right)
{
	return (*(const int64_t *)left > *(const int64_t *)right) -
	       (*(const int64_t *)left < *(const int64_t *)right);
}

/* Most bursts are short enough to escape being preempted on a busy machine. */
static int calls_measure(long count)
{
	size_t bursts = MAX(count / BURST, 1);
	int64_t *times = calloc(bursts, sizeof(*times)), median;

	if (!times)
		return 1;
	for (size_t burst = 0; burst < bursts; burst++) {
		times[burst] = -clock_now();
		for (long i = 0; i < BURST; i++)
			probed((long)burst * BURST + i);
		times[burst] += clock_now();
	}
	qsort(times, bursts, sizeof(*times), by_value);
	median = times[bursts / 2];
	printf("%.1f\n", (double)median / BURST);
	free(times);
	return 0;
}

static int start_measure(char **command)
{
	int64_t start = clock_pair_now().wall;
	struct rusage usage;
	pid_t child = fork();
	char line[32];
	FILE *file;
	int status;

	if (!child) {
		dup2(STDERR_FILENO, STDOUT_FILENO);
		execvp(command[0], command);
		_exit(1);
	}
	if (wait4(child, &status, 0, &usage) < 0 || status || !(file = fopen("first", "r")))
		return 1;
	if (fgets(line, sizeof(line), file))
		printf("%.2f %.2f\n", (double)(strtoll(line, NULL, 10) - start) / NS_PER_MS,
		       (double)usage.ru_maxrss / 1024);
	return fclose(file) || unlink("first");
}

int main(int argc, char **argv)
{
	long count = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
	int64_t start;
	FILE *file;

	if (argc > 2 && !strcmp(argv[1], "start"))
		return start_measure(argv + 2);
	if (argc > 3 && probe_with_nothing())
		return 1;
	if (count)
		return calls_measure(count);
	start = clock_pair_now().wall;
	probed(0);
	file = fopen("first", "w");
	return !file || fprintf(file, "%lld\n", (long long)start) < 0 || fclose(file);
}
