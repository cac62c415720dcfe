// SPDX-License-Identifier: MIT
/*
 * The samplers of the traced processes. Those of one name are added up, so that a program keeps its
 * gauges when it restarts.
 */
#include <dirent.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/proc.h"
#include "base/util.h"
#include "source/sample/sampler.h"

#define MAX_CLIENTS 256
/* Each memory region has five lines, which come before those of the engines. */
#define MAX_KEYS 64

static size_t processes_list(const struct sampler *sampler, pid_t pids[SAMPLE_MAX_PROCESSES])
{
	const struct process_lister *lister = &sampler->processes;

	return lister->list && sampler->names ? lister->list(lister->context, pids) : 0;
}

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
}

void process_sample(struct sampler *sampler)
{
	pid_t pids[SAMPLE_MAX_PROCESSES];
	size_t count = processes_list(sampler, pids);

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

/* An open DRM file, as the kernel's drm-usage-stats.rst describes it. */
struct client {
	struct {
		char key[64], value[64];
	} lines[MAX_KEYS];
	size_t count;
};

static void client_read(struct client *client, FILE *file)
{
	char line[256];

	for (client->count = 0; client->count < MAX_KEYS && fgets(line, sizeof(line), file);)
		client->count +=
			sscanf(line, "drm-%63[^:]: %63[^\n]", client->lines[client->count].key,
			       client->lines[client->count].value) == 2;
}

static const char *after(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) != 0 ? NULL : text + strlen(prefix);
}

static const char *client_value(const struct client *client, const char *prefix, const char *name)
{
	for (size_t i = 0; i < client->count; i++) {
		const char *rest = after(client->lines[i].key, prefix);

		if (rest && !strcmp(rest, name))
			return client->lines[i].value;
	}
	return "";
}

static void client_sample(struct sampler *sampler, const struct client *client, uint64_t id)
{
	const char *driver = client_value(client, "driver", "");

	for (size_t i = 0; i < client->count; i++) {
		const char *key = client->lines[i].key, *engine = after(key, "engine-");
		const char *region = after(key, "resident-");
		char *unit;
		uint64_t value = strtoull(client->lines[i].value, &unit, 10);

		/* The older name for the same figure. */
		if (after(key, "memory-") &&
		    !*client_value(client, "resident-", after(key, "memory-")))
			region = after(key, "memory-");
		if (region) {
			double kib = strstr(unit, "MiB") ? 1024 :
				     strstr(unit, "KiB") ? 1 :
							   1.0 / 1024;

			sampler_add(sampler, (double)value * kib, "KiB", "%s %s memory", driver,
				    region);
		} else if (engine && !after(engine, "capacity-")) {
			long engines =
				strtol(client_value(client, "engine-capacity-", engine), NULL, 10);
			double ns = sampler_growth(sampler, value, 0, "%" PRIu64 " %s", id, engine);

			sampler_add(sampler,
				    100 * ns / NS_PER_S / sampler->elapsed / MAX(engines, 1), "%",
				    "%s %s busy", driver, engine);
		}
	}
}

/* Several descriptors and processes can share a client, which counts once. */
struct clients {
	uint64_t ids[MAX_CLIENTS];
	size_t count;
};

static void clients_take(struct clients *seen, struct sampler *sampler, pid_t pid, const char *fd)
{
	FILE *file = sampler_open(sampler, "/proc/%d/fdinfo/%s", pid, fd);
	struct client client;
	uint64_t id;

	if (!file)
		return;
	client_read(&client, file);
	fclose(file);
	id = hash_text(0, client_value(&client, "driver", ""));
	id = hash_text(id, client_value(&client, "pdev", ""));
	id = hash_text(id, client_value(&client, "client-id", ""));
	for (size_t i = 0; i < seen->count; i++)
		if (seen->ids[i] == id)
			return;
	seen->ids[seen->count++] = id;
	client_sample(sampler, &client, id);
}

static void clients_search(struct clients *seen, struct sampler *sampler, pid_t pid)
{
	const struct dirent *entry;
	char path[PATH_MAX];
	DIR *fds;

	snprintf(path, sizeof(path), "%s/proc/%d/fd", sampler->root, pid);
	fds = opendir(path);
	if (!fds)
		return;
	while (seen->count < MAX_CLIENTS && (entry = readdir(fds))) {
		char target[16] = "";

		if (readlinkat(dirfd(fds), entry->d_name, target, sizeof(target) - 1) > 0 &&
		    (after(target, "/dev/dri/") || after(target, "/dev/accel/")))
			clients_take(seen, sampler, pid, entry->d_name);
	}
	closedir(fds);
}

static bool has_device(struct sampler *sampler, const char *path)
{
	FILE *file = sampler_open(sampler, "/sys/class/%s/dev", path);

	return file && !fclose(file);
}

void process_sample_gpu(struct sampler *sampler)
{
	pid_t pids[SAMPLE_MAX_PROCESSES];
	size_t count = processes_list(sampler, pids);
	struct clients seen = { .count = 0 };

	if (!sampler->names && sampler->processes.list)
		sampler->found += has_device(sampler, "drm/renderD128") ||
				  has_device(sampler, "accel/accel0");
	while (count--)
		clients_search(&seen, sampler, pids[count]);
}
