// SPDX-License-Identifier: MIT
/* The samplers of the whole system that read /proc. proc(5) describes the files. */
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/util.h"
#include "source/sample/sampler.h"

#define U64 " %" SCNu64
#define SKIP " %*s"
#define SECTOR_SIZE 512

static void for_each_line(struct sampler *sampler, const char *path,
			  void (*take)(struct sampler *sampler, char *line))
{
	FILE *file = sampler_open(sampler, "%s", path);
	char line[512];

	if (!file)
		return;
	while (fgets(line, sizeof(line), file))
		take(sampler, line);
	fclose(file);
}

/* The share of the time in which some task waited for the resource. Not every kernel has it. */
static void sample_pressure(struct sampler *sampler, const char *resource)
{
	FILE *file = sampler_open(sampler, "/proc/pressure/%s", resource);
	uint64_t us;

	if (!file)
		return;
	if (fscanf(file, "some" SKIP SKIP SKIP " total=" U64, &us) == 1)
		sampler_add(sampler,
			    sampler_growth(sampler, us, 0, "pressure") / 1e4 / sampler->elapsed,
			    "%", "pressure");
	fclose(file);
}

static void take_cpu(struct sampler *sampler, char *line)
{
	uint64_t user, nice, system, idle, iowait, irq, softirq, steal;
	double busy, rest;
	char name[16];

	if (strncmp(line, "cpu", 3) != 0 ||
	    sscanf(line, "%15s" U64 U64 U64 U64 U64 U64 U64 U64, name, &user, &nice, &system, &idle,
		   &iowait, &irq, &softirq, &steal) != 9)
		return;
	busy = sampler_growth(sampler, user + nice + system + irq + softirq + steal, 0, "%s", name);
	rest = sampler_growth(sampler, idle + iowait, 0, "%s idle", name);
	sampler_add(sampler, 100 * busy / (busy + rest), "%", "%s", name[3] ? name : "all");
}

void system_sample_cpu(struct sampler *sampler)
{
	for_each_line(sampler, "/proc/stat", take_cpu);
	sample_pressure(sampler, "cpu");
}

static void take_memory(struct sampler *sampler, char *line)
{
	static const struct {
		const char *key, *gauge;
		int sign;
	} parts[] = {
		{ "MemTotal", "used", 1 },	    { "MemAvailable", "used", -1 },
		{ "MemAvailable", "available", 1 }, { "SwapTotal", "swap used", 1 },
		{ "SwapFree", "swap used", -1 },    { "CmaFree", "CMA free", 1 },
	};
	char key[32];
	uint64_t kib;

	if (sscanf(line, "%31[^:]:" U64, key, &kib) != 2)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (!strcmp(key, parts[i].key))
			sampler_add(sampler, parts[i].sign * (double)kib / 1024, "MiB", "%s",
				    parts[i].gauge);
}

void system_sample_memory(struct sampler *sampler)
{
	for_each_line(sampler, "/proc/meminfo", take_memory);
	sample_pressure(sampler, "memory");
}

static void add_rate(struct sampler *sampler, uint64_t total, double scale, const char *unit,
		     const char *device, const char *what)
{
	double growth = sampler_growth(sampler, total, 0, "%s %s", device, what);

	sampler_add(sampler, growth * scale / sampler->elapsed, unit, "%s %s", device, what);
}

/*
 * Interfaces named veth are skipped: each container has one, and its traffic shows on the bridge
 * too.
 */
static void take_interface(struct sampler *sampler, char *line)
{
	uint64_t received, errors, dropped, sent;
	char name[32];

	if (sscanf(line, " %31[^:|]:" U64 SKIP U64 U64 SKIP SKIP SKIP SKIP U64, name, &received,
		   &errors, &dropped, &sent) != 5 ||
	    !strncmp(name, "veth", 4))
		return;
	sampler->found++;
	if (!received && !sent)
		return;
	add_rate(sampler, received, 1, "B/s", name, "received");
	add_rate(sampler, sent, 1, "B/s", name, "sent");
	sampler_add(sampler, sampler_growth(sampler, errors + dropped, 0, "%s", name), "packets",
		    "%s dropped", name);
}

void system_sample_network(struct sampler *sampler)
{
	for_each_line(sampler, "/proc/net/dev", take_interface);
}

/* Only whole disks are in /sys/block. */
static bool is_disk(const struct sampler *sampler, const char *name)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/sys/block/%s", sampler->root, name);
	return strncmp(name, "loop", 4) != 0 && strncmp(name, "ram", 3) != 0 && !access(path, F_OK);
}

static void take_disk(struct sampler *sampler, char *line)
{
	uint64_t read, written, busy_ms;
	char name[32];

	if (sscanf(line, SKIP SKIP " %31s" SKIP SKIP U64 SKIP SKIP SKIP U64 SKIP SKIP U64, name,
		   &read, &written, &busy_ms) != 4 ||
	    !is_disk(sampler, name))
		return;
	add_rate(sampler, read, SECTOR_SIZE, "B/s", name, "read");
	add_rate(sampler, written, SECTOR_SIZE, "B/s", name, "written");
	add_rate(sampler, busy_ms, 0.1, "%", name, "busy");
}

void system_sample_disk(struct sampler *sampler)
{
	for_each_line(sampler, "/proc/diskstats", take_disk);
	sample_pressure(sampler, "io");
}
