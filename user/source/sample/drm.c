// SPDX-License-Identifier: MIT
/* The traced processes' use of GPUs and accelerators, from the fdinfo of their DRM files. */
#include <dirent.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/util.h"
#include "source/sample/sampler.h"

#define MAX_CLIENTS 256
/* Each memory region has five lines, which come before those of the engines. */
#define MAX_KEYS 64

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

/* @share is of one engine's time, and the client may have several alike under that name. */
static void engine_add(struct sampler *sampler, const struct client *client, const char *engine,
		       double share)
{
	long engines = strtol(client_value(client, "engine-capacity-", engine), NULL, 10);

	sampler_add(sampler, 100 * share / MAX(engines, 1), "%", "%s %s busy",
		    client_value(client, "driver", ""), engine);
}

/*
 * Intel's xe driver gives no busy time. It gives the cycles that an engine was busy for, and the
 * total that have passed.
 */
static void engine_take_cycles(struct sampler *sampler, const struct client *client, uint64_t id,
			       const char *engine)
{
	const char *total = client_value(client, "total-cycles-", engine);
	uint64_t cycles = strtoull(client_value(client, "cycles-", engine), NULL, 10);
	double busy, all;

	if (!*total || *client_value(client, "engine-", engine))
		return;
	busy = sampler_rise(sampler, cycles, "%" PRIu64 " cycles-%s", id, engine);
	all = sampler_growth(sampler, strtoull(total, NULL, 10), 0, "%" PRIu64 " total-%s", id,
			     engine);
	engine_add(sampler, client, engine, busy / all);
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
			double ns = sampler_rise(sampler, value, "%" PRIu64 " %s", id, key);

			engine_add(sampler, client, engine, ns / NS_PER_S / sampler->elapsed);
		} else if ((engine = after(key, "cycles-"))) {
			engine_take_cycles(sampler, client, id, engine);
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

void drm_sample(struct sampler *sampler)
{
	pid_t pids[SAMPLE_MAX_PROCESSES];
	size_t count = sampler_list_processes(sampler, pids);
	struct clients seen = { .count = 0 };

	if (!sampler->names && sampler->processes.list)
		sampler->found += has_device(sampler, "drm/renderD128") ||
				  has_device(sampler, "accel/accel0");
	while (count--)
		clients_search(&seen, sampler, pids[count]);
}
