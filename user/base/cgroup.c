// SPDX-License-Identifier: MIT
#include "base/cgroup.h"

#include <inttypes.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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
static const char *group_find(const char *root, pid_t pid, char group[PATH_MAX])
{
	const char *mount = NULL;
	char line[PATH_MAX];
	FILE *file;

	snprintf(line, sizeof(line), "%s/proc/%d/cgroup", root, pid);
	file = fopen(line, "re");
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

/* The first two numbers in a file of the group. Where there are fewer, the rest are zero. */
static void numbers_read(double numbers[2], const char *root, const char *mount, const char *group,
			 const char *name)
{
	char line[2 * PATH_MAX], *end;
	FILE *file;

	numbers[0] = numbers[1] = 0;
	snprintf(line, sizeof(line), "%s%s%s/%s", root, mount, group, name);
	file = fopen(line, "re");
	if (!file)
		return;
	if (fgets(line, sizeof(line), file)) {
		numbers[0] = (double)strtoll(line, &end, 10);
		numbers[1] = (double)strtoll(end, NULL, 10);
	}
	fclose(file);
}

/* Version 2 has the quota and its period in one file, and version 1 in two. */
static double quota_cores(const char *root, const char *mount, const char *group)
{
	double quota[2], period[2];

	numbers_read(quota, root, mount, group, "cpu.max");
	period[0] = quota[1];
	if (period[0] <= 0) {
		numbers_read(quota, root, mount, group, "cpu.cfs_quota_us");
		numbers_read(period, root, mount, group, "cpu.cfs_period_us");
	}
	return quota[0] > 0 && period[0] > 0 ? quota[0] / period[0] : 0;
}

static bool quota_read(struct cgroup_quota *quota, const char *root, const char *mount)
{
	char line[2 * PATH_MAX];
	FILE *file;

	snprintf(line, sizeof(line), "%s%s%s/cpu.stat", root, mount, quota->group);
	file = fopen(line, "re");
	if (!file)
		return false;
	while (fgets(line, sizeof(line), file))
		if (sscanf(line, "nr_periods %" SCNu64, &quota->periods) != 1)
			sscanf(line, "nr_throttled %" SCNu64, &quota->throttled);
	fclose(file);
	if (quota->periods)
		quota->cores = quota_cores(root, mount, quota->group);
	return quota->periods;
}

/* In a container, only the top group may be there. */
void cgroup_list_quotas(const char *root, pid_t pid,
			void (*visit)(void *context, const struct cgroup_quota *quota),
			void *context)
{
	char group[PATH_MAX], *end;
	const char *mount = group_find(root, pid, group);

	if (!mount)
		return;
	if (!strcmp(group, "/"))
		*group = '\0';
	do {
		struct cgroup_quota quota = { .group = group };

		if (quota_read(&quota, root, mount))
			visit(context, &quota);
		end = strrchr(group, '/');
		if (end)
			*end = '\0';
	} while (end);
}
