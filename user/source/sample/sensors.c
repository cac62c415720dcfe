// SPDX-License-Identifier: MIT
/* Finds the files of sensor_families[], names them and reads them. */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/util.h"
#include "source/sample/sensor.h"

#define WILDCARDS "*["
#define MAX_TEXT 1024

static bool text_read(int fd, char *text, size_t size)
{
	ssize_t length = pread(fd, text, size - 1, 0);

	text[MAX(length, 0)] = '\0';
	return *text;
}

int sensor_open_beside(const struct sensor_site *site, const char *name)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%.*s%s", (int)(site->file - site->path), site->path, name);
	return open(path, O_RDONLY | O_CLOEXEC);
}

bool sensor_read_beside(const struct sensor_site *site, const char *name, char text[SENSOR_WORD])
{
	int fd = sensor_open_beside(site, name);
	char line[SENSOR_WORD];

	if (fd < 0)
		return false;
	text_read(fd, line, sizeof(line));
	close(fd);
	line[strcspn(line, "\n")] = '\0';
	if (*line)
		memcpy(text, line, sizeof(line));
	return *line;
}

double sensor_number(const char *text)
{
	char *end;
	long long number = strtoll(text, &end, 10);

	return end == text || (*end && *end != '\n') ? NAN : (double)number;
}

double sensor_read_number(int fd)
{
	char text[SENSOR_WORD];

	text_read(fd, text, sizeof(text));
	return sensor_number(text);
}

void sensor_add(struct sampler *sampler, const struct sensor *sensor, double value)
{
	if (!isnan(value))
		sampler_add(sampler, value * sensor->family->scale, sensor->family->unit, "%s",
			    sensor->name);
}

/* A file such as temp1_input is one channel of its device, which temp1_label may name. */
static void site_describe(struct sensor_site *site, const struct sensor_family *family)
{
	char label[2 * SENSOR_WORD];

	if (family->title)
		sensor_read_beside(site, family->title, site->title);
	if (!strpbrk(strrchr(family->pattern, '/'), WILDCARDS))
		return;
	snprintf(site->channel, sizeof(site->channel), "%.*s", (int)strcspn(site->file, "_"),
		 site->file);
	snprintf(label, sizeof(label), "%s_label", site->channel);
	sensor_read_beside(site, label, site->channel);
}

/* Such as "cpu-thermal thermal_zone0", or "ina3221 VDD_IN hwmon1". Titles need not be unique. */
static void sensor_name(struct sensor *sensor, const struct sensor_site *site,
			const char *below_root)
{
	const char *pattern = sensor->family->pattern, *what = sensor->family->what;
	const char *wildcard = strpbrk(pattern, WILDCARDS);
	const char *device = wildcard ? below_root + (wildcard - pattern) : site->file - 1;

	while (device[-1] != '/')
		device--;
	snprintf(sensor->name, sizeof(sensor->name), "%s%s%s%s%.*s%s%s", site->title,
		 *site->title ? " " : "", site->channel, *site->channel ? " " : "",
		 (int)strcspn(device, "/"), device, what ? " " : "", what ?: "");
}

/*
 * Append the file's name if another sensor has the same name and unit, since their readings would
 * be added up.
 */
static void sensor_distinguish(struct sensor *sensor, const struct sampler *sampler,
			       const char *file)
{
	size_t length = strlen(sensor->name);

	for (const struct sensor *other = sampler->sensors; other < sensor; other++)
		if (!strcmp(other->name, sensor->name) &&
		    !strcmp(other->family->unit, sensor->family->unit))
			snprintf(sensor->name + length, sizeof(sensor->name) - length, " %s", file);
}

static bool is_same_file(int fd, int other_fd)
{
	struct stat one, other;

	return !fstat(fd, &one) && !fstat(other_fd, &other) && one.st_dev == other.st_dev &&
	       one.st_ino == other.st_ino;
}

/* A driver may offer one reading by several paths: through links, or in both debugfs and /proc. */
static bool sensor_is_known(const struct sensor *sensor, const struct sampler *sampler)
{
	for (const struct sensor *other = sampler->sensors; other < sensor; other++)
		if (other->family != sensor->family &&
		    other->family->take == sensor->family->take && sensor->family->take &&
		    (is_same_file(other->fd, sensor->fd) || !strcmp(other->name, sensor->name)))
			return true;
	return false;
}

static void sensor_close(const struct sensor *sensor)
{
	close(sensor->fd);
	if (sensor->partner >= 0)
		close(sensor->partner);
}

static void sensor_open(struct sampler *sampler, const struct sensor_family *family,
			const char *path)
{
	struct sensor_site site = { .path = path, .file = strrchr(path, '/') + 1 };
	struct sensor *sensor;
	bool admitted;

	if (array_reserve(sampler->sensors, sampler->sensor_capacity, sampler->sensor_count + 1))
		return;
	sensor = &sampler->sensors[sampler->sensor_count];
	*sensor = (struct sensor){ .family = family,
				   .fd = open(path, O_RDONLY | O_CLOEXEC),
				   .partner = -1 };
	if (sensor->fd < 0) {
		sampler->denied |= errno == EACCES;
		return;
	}
	site_describe(&site, family);
	admitted = !family->admit || family->admit(sensor, &site);
	sensor_name(sensor, &site, path + strlen(sampler->root));
	if (!admitted || sensor_is_known(sensor, sampler)) {
		sensor_close(sensor);
		return;
	}
	sensor_distinguish(sensor, sampler, site.file);
	sampler->sensor_count++;
}

void sensors_find(struct sampler *sampler)
{
	for (const struct sensor_family *family = sensor_families; family->pattern; family++) {
		char pattern[PATH_MAX];
		glob_t found;

		snprintf(pattern, sizeof(pattern), "%s%s", sampler->root, family->pattern);
		if (family->sampler != sampler->id || glob(pattern, 0, NULL, &found))
			continue;
		for (size_t i = 0; i < found.gl_pathc; i++)
			sensor_open(sampler, family, found.gl_pathv[i]);
		globfree(&found);
	}
}

/* A sensor that is powered down fails to read, which is no sample and not a zero. */
void sensors_sample(struct sampler *sampler)
{
	for (size_t i = 0; i < sampler->sensor_count; i++) {
		const struct sensor *sensor = &sampler->sensors[i];
		char text[MAX_TEXT];

		if (!text_read(sensor->fd, text, sizeof(text)))
			continue;
		if (sensor->family->take)
			sensor->family->take(sampler, sensor, text);
		else
			sensor_add(sampler, sensor, sensor_number(text));
	}
}

void sensors_release(struct sampler *sampler)
{
	while (sampler->sensor_count)
		sensor_close(&sampler->sensors[--sampler->sensor_count]);
	free(sampler->sensors);
}
