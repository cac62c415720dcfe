// SPDX-License-Identifier: MIT
/*
 * How often a process ran out of its CPU quota. The kernel's cgroup-v2.rst and sched-bwc.rst
 * describe the files. The count of periods is used, since the time is added up over all CPUs.
 */
#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "source/sample/sampler.h"

static bool lists_cpu(char *controllers)
{
	const char *name;

	while ((name = strsep(&controllers, ",")))
		if (!strcmp(name, "cpu"))
			return true;
	return false;
}

/*
 * Sets @group to the process's path in the hierarchy that has the CPU controller, and gives where
 * that is mounted, or NULL. Lines are "4:cpu,cpuacct:/path" in version 1, and "0::/path" in 2.
 */
static const char *group_find(struct sampler *sampler, pid_t pid, char group[PATH_MAX])
{
	FILE *file = sampler_open(sampler, "/proc/%d/cgroup", pid);
	const char *mount = NULL;
	char line[PATH_MAX];

	while (file && fgets(line, sizeof(line), file)) {
		char *path = line, *controllers;
		bool unified;

		strsep(&path, ":");
		controllers = strsep(&path, ":");
		if (!path)
			continue;
		unified = !*controllers;
		if (unified ? mount != NULL : !lists_cpu(controllers))
			continue;
		mount = unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu";
		snprintf(group, PATH_MAX, "%.*s", (int)strcspn(path, "\n"), path);
	}
	if (file)
		fclose(file);
	/* Outside our cgroup namespace, the groups that we can see are not its own. */
	return mount && strncmp(group, "/..", strlen("/..")) != 0 ? mount : NULL;
}

static void group_sample(struct sampler *sampler, const char *mount, const char *group,
			 const char *name)
{
	FILE *file = sampler_open(sampler, "%s%s/cpu.stat", mount, group);
	uint64_t periods = 0, throttled = 0, key = hash_text(0, group);
	double all, hit;
	char line[128];

	if (!file)
		return;
	while (fgets(line, sizeof(line), file))
		if (sscanf(line, "nr_periods %" SCNu64, &periods) != 1)
			sscanf(line, "nr_throttled %" SCNu64, &throttled);
	fclose(file);
	/* It has no quota. */
	if (!periods)
		return;
	all = sampler_growth(sampler, periods, 0, "%" PRIu64 " periods", key);
	hit = sampler_growth(sampler, throttled, 0, "%" PRIu64 " throttled", key);
	sampler_raise(sampler, all == 0 ? 0 : 100 * hit / all, "%", "%s throttled", name);
}

/* A quota on any group above it holds it up too. In a container, only the top one may be there. */
void cgroup_sample(struct sampler *sampler, pid_t pid, const char *name)
{
	char group[PATH_MAX], *end;
	const char *mount = group_find(sampler, pid, group);

	if (!mount)
		return;
	if (!strcmp(group, "/"))
		*group = '\0';
	group_sample(sampler, mount, group, name);
	while ((end = strrchr(group, '/'))) {
		*end = '\0';
		group_sample(sampler, mount, group, name);
	}
}
