// SPDX-License-Identifier: MIT
/*
 * The samplers of the traced processes. Those of one name are added up, so that a program keeps its
 * gauges when it restarts.
 */
#include <inttypes.h>
#include <unistd.h>

#include "base/proc.h"
#include "source/sample/sampler.h"

static void take_stat(struct sampler *sampler, pid_t pid, const char *text)
{
	struct proc_stat stat;
	double ticks;

	if (!proc_stat_parse(&stat, text) || stat.state == 'Z')
		return;
	ticks = sampler_growth(sampler, stat.user_ticks + stat.system_ticks, 0, "%d %" PRIu64, pid,
			       stat.start_ticks);
	sampler_add(sampler, 100 * ticks / (double)sysconf(_SC_CLK_TCK) / sampler->elapsed, "%",
		    "%s CPU", stat.name);
	sampler_add(sampler, (double)stat.resident_pages * getpagesize() / 1024, "KiB", "%s memory",
		    stat.name);
	sampler_add(sampler, (double)stat.threads, "threads", "%s threads", stat.name);
	cgroup_sample(sampler, pid, stat.name);
}

void process_sample(struct sampler *sampler)
{
	pid_t pids[SAMPLE_MAX_PROCESSES];
	size_t count = sampler_list_processes(sampler, pids);

	sampler->found += sampler->processes.list != NULL;
	while (count--) {
		FILE *file = sampler_open(sampler, "/proc/%d/stat", pids[count]);
		char text[1024];

		if (!file)
			continue;
		text[fread(text, 1, sizeof(text) - 1, file)] = '\0';
		fclose(file);
		take_stat(sampler, pids[count], text);
	}
}
