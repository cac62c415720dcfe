// SPDX-License-Identifier: MIT
/* The units are those of the kernel's Documentation/ABI and hwmon/sysfs-interface.rst. */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/util.h"
#include "source/sample/sampler.h"

#define TEXT_SIZE 64
#define TEMPERATURE "millidegC"

static const struct family {
	enum sampler_id sampler;
	bool is_energy; /* a running total, whose growth is wanted */
	const char *pattern; /* under /sys; the part with the first star names the device */
	const char *title; /* a file beside it that says what the device is, or NULL */
	const char *what;
	const char *unit;
	double scale;
} families[] = {
	{ SAMPLER_FREQUENCY, false, "devices/system/cpu/cpufreq/policy*/scaling_cur_freq", NULL,
	  "CPU", "MHz", 1e-3 },
	{ SAMPLER_FREQUENCY, false, "class/devfreq/*/cur_freq", NULL, NULL, "MHz", 1e-6 },
	{ SAMPLER_THERMAL, false, "class/thermal/thermal_zone*/temp", "type", NULL, TEMPERATURE,
	  1 },
	{ SAMPLER_THERMAL, false, "class/thermal/cooling_device*/cur_state", "type", NULL, "level",
	  1 },
	{ SAMPLER_THERMAL, false, "class/hwmon/*/temp*_input", "name", NULL, TEMPERATURE, 1 },
	{ SAMPLER_POWER, false, "class/hwmon/*/power*_input", "name", NULL, "mW", 1e-3 },
	{ SAMPLER_POWER, false, "class/hwmon/*/power*_average", "name", "average", "mW", 1e-3 },
	{ SAMPLER_POWER, false, "class/hwmon/*/curr*_input", "name", NULL, "mA", 1 },
	{ SAMPLER_POWER, false, "class/hwmon/*/in*_input", "name", NULL, "mV", 1 },
	{ SAMPLER_POWER, true, "class/hwmon/*/energy*_input", "name", NULL, "mW", 1e-3 },
	{ SAMPLER_POWER, true, "class/powercap/*/energy_uj", "name", NULL, "mW", 1e-3 },
	{ SAMPLER_GPU, false, "class/drm/card*/device/gpu_busy_percent", NULL, "busy", "%", 1 },
	{ SAMPLER_GPU, false, "class/drm/card*/device/mem_info_vram_used", NULL, "memory", "KiB",
	  1.0 / 1024 },
};

struct sensor {
	const struct family *family;
	int fd;
	uint64_t range; /* at which an energy wraps, or zero */
	char name[4 * TEXT_SIZE];
};

static bool text_read(int fd, char text[TEXT_SIZE])
{
	ssize_t length = pread(fd, text, TEXT_SIZE - 1, 0);

	text[MAX(length, 0)] = '\0';
	text[strcspn(text, "\n")] = '\0';
	return *text;
}

/* The file whose path is the first @kept bytes of @path, and then @name. */
static bool neighbour_read(const char *path, const char *kept, const char *name,
			   char text[TEXT_SIZE])
{
	char full[PATH_MAX];
	bool found;
	int fd;

	snprintf(full, sizeof(full), "%.*s%s", (int)(kept - path), path, name);
	fd = open(full, O_RDONLY | O_CLOEXEC);
	found = text_read(fd, text);
	if (fd >= 0)
		close(fd);
	return found;
}

/* Such as "cpu-thermal thermal_zone0", or "ina3221 VDD_IN hwmon1". Titles need not be unique. */
static void sensor_name(struct sensor *sensor, const char *path, const char *below_sys)
{
	const struct family *family = sensor->family;
	const char *file = strrchr(path, '/') + 1,
		   *device = below_sys + strcspn(family->pattern, "*");
	char title[TEXT_SIZE] = "", channel[TEXT_SIZE] = "";

	while (device[-1] != '/')
		device--;
	if (family->title)
		neighbour_read(path, file, family->title, title);
	if (strchr(strrchr(family->pattern, '/'), '*') &&
	    !neighbour_read(path, strrchr(file, '_'), "_label", channel))
		snprintf(channel, sizeof(channel), "%.*s", (int)strcspn(file, "_"), file);
	snprintf(sensor->name, sizeof(sensor->name), "%s%s%s%s%.*s%s%s", title, *title ? " " : "",
		 channel, *channel ? " " : "", (int)strcspn(device, "/"), device,
		 family->what ? " " : "", family->what ?: "");
}

/* Two readings of one name would be added up. */
static void sensor_distinguish(struct sensor *sensor, const struct sampler *sampler,
			       const char *path)
{
	size_t length = strlen(sensor->name);

	for (const struct sensor *other = sampler->sensors; other < sensor; other++)
		if (!strcmp(other->name, sensor->name) &&
		    !strcmp(other->family->unit, sensor->family->unit))
			snprintf(sensor->name + length, sizeof(sensor->name) - length, " %s",
				 strrchr(path, '/') + 1);
}

static void sensor_add(struct sampler *sampler, const struct family *family, const char *path)
{
	struct sensor *sensor;
	char range[TEXT_SIZE];

	if (array_reserve(sampler->sensors, sampler->sensor_capacity, sampler->sensor_count + 1))
		return;
	sensor = &sampler->sensors[sampler->sensor_count];
	*sensor = (struct sensor){ .family = family, .fd = open(path, O_RDONLY | O_CLOEXEC) };
	if (sensor->fd < 0) {
		sampler->denied |= errno == EACCES;
		return;
	}
	sampler->sensor_count++;
	sensor_name(sensor, path, path + strlen(sampler->root) + strlen("/sys/"));
	sensor_distinguish(sensor, sampler, path);
	if (neighbour_read(path, strrchr(path, '/'), "/max_energy_range_uj", range))
		sensor->range = strtoull(range, NULL, 10);
}

void sensors_find(struct sampler *sampler)
{
	for (const struct family *family = families; family < families + ARRAY_SIZE(families);
	     family++) {
		char pattern[PATH_MAX];
		glob_t found;

		snprintf(pattern, sizeof(pattern), "%s/sys/%s", sampler->root, family->pattern);
		if (family->sampler != sampler->id || glob(pattern, 0, NULL, &found))
			continue;
		for (size_t i = 0; i < found.gl_pathc; i++)
			sensor_add(sampler, family, found.gl_pathv[i]);
		globfree(&found);
	}
}

/* A sensor that is powered down fails to read, which is no sample and not a zero. */
void sensors_sample(struct sampler *sampler)
{
	for (size_t i = 0; i < sampler->sensor_count; i++) {
		const struct sensor *sensor = &sampler->sensors[i];
		const struct family *family = sensor->family;
		char text[TEXT_SIZE], *end;
		double value;

		if (!text_read(sensor->fd, text))
			continue;
		value = (double)strtoll(text, &end, 10);
		if (*end)
			continue;
		if (family->is_energy)
			value = sampler_growth(sampler, strtoull(text, NULL, 10), sensor->range,
					       "%zu", i) /
				sampler->elapsed;
		sampler_add(sampler, value * family->scale, family->unit, "%s", sensor->name);
	}
}

void sensors_release(struct sampler *sampler)
{
	while (sampler->sensor_count)
		close(sampler->sensors[--sampler->sensor_count].fd);
	free(sampler->sensors);
}
