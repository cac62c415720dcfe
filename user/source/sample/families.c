// SPDX-License-Identifier: MIT
/*
 * The files that hold sensors' readings, and how each is read. The units are those of the kernel's
 * Documentation/ABI and hwmon/sysfs-interface.rst, except where a comment names a driver.
 *
 * Two files are left alone on purpose. A read of Vivante's gc/load powers the GPU up and turns its
 * profiler on, and a read of the Raspberry Pi's get_throttled makes the kernel warn.
 */
#include <fcntl.h>
#include <fnmatch.h>
#include <glob.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/util.h"
#include "source/sample/sensor.h"

#define CPUFREQ "/sys/devices/system/cpu/cpufreq/policy*/"
#define DEVFREQ "/sys/class/devfreq/*/"
#define HWMON "/sys/class/hwmon/*/"
#define COOLING "/sys/class/thermal/cooling_device*/"
#define TEMPERATURE "millidegC"
/* What a Jetson's zone reads while it has no power. The kernel's THERMAL_TEMP_INVALID is lower. */
#define ZONE_OFF (-256000)

static uint64_t number_beside(const struct sensor_site *site, const char *name)
{
	char text[SENSOR_WORD] = "";

	sensor_read_beside(site, name, text);
	return strtoull(text, NULL, 10);
}

static void take_temperature(struct sampler *sampler, const struct sensor *sensor, char *text)
{
	double value = sensor_number(text);

	if (value > ZONE_OFF)
		sensor_add(sampler, sensor, value);
}

/* A running total, whose growth in a second is wanted. */
static void take_total(struct sampler *sampler, const struct sensor *sensor, char *text)
{
	double growth;

	if (isnan(sensor_number(text)))
		return;
	growth = sampler_growth(sampler, strtoull(text, NULL, 10), sensor->range, "%d", sensor->fd);
	sampler->found++;
	sensor_add(sampler, sensor, growth / sampler->elapsed);
}

static bool admit_powercap(struct sensor *sensor, struct sensor_site *site)
{
	sensor->range = number_beside(site, "max_energy_range_uj");
	return true;
}

/* The kernel gives these types to cooling devices that slow a CPU down, unlike a fan. */
static bool admit_cpu_throttle(struct sensor *sensor, struct sensor_site *site)
{
	static const char *const types[] = { "*cpufreq-*", "idle-*", "thermal-idle-*", "Processor",
					     "intel_powerclamp" };

	sensor->range = number_beside(site, "max_state");
	for (size_t i = 0; sensor->range && i < ARRAY_SIZE(types); i++)
		if (!fnmatch(types[i], site->title, 0))
			return true;
	return false;
}

static bool admit_device_throttle(struct sensor *sensor, struct sensor_site *site)
{
	sensor->range = number_beside(site, "max_state");
	return sensor->range && !fnmatch("*devfreq-*", site->title, 0);
}

static bool admit_throttle(struct sensor *sensor, struct sensor_site *site)
{
	return admit_cpu_throttle(sensor, site) || admit_device_throttle(sensor, site);
}

/* The highest of the numbers in a file, or zero. */
static uint64_t highest_beside(const struct sensor_site *site, const char *name)
{
	int fd = sensor_open_beside(site, name);
	FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
	uint64_t highest = 0, number;

	while (file && fscanf(file, "%" SCNu64, &number) == 1)
		highest = MAX(highest, number);
	if (file)
		fclose(file);
	else if (fd >= 0)
		close(fd);
	return highest;
}

/* With acpi-cpufreq, cpuinfo_max_freq is that of a boost, which the limit never reaches. */
static bool admit_cpu_limit(struct sensor *sensor, struct sensor_site *site)
{
	sensor->range = highest_beside(site, "scaling_available_frequencies") ?:
				highest_beside(site, "cpuinfo_max_freq");
	return sensor->range;
}

static bool admit_device_limit(struct sensor *sensor, struct sensor_site *site)
{
	sensor->range = highest_beside(site, "available_frequencies");
	return sensor->range;
}

/* How far a limit lies below the highest frequency. An old devfreq has zero for no limit. */
static void take_limit(struct sampler *sampler, const struct sensor *sensor, char *text)
{
	double limit = sensor_number(text);

	if (!isnan(limit))
		sensor_add(sampler, sensor,
			   limit > 0 ? MAX(100 - 100 * limit / (double)sensor->range, 0) : 0);
}

/*
 * The state as a percentage, rounded up so that it is zero only with no throttling at all. An idle
 * intel_powerclamp reads -1.
 */
static void take_throttle(struct sampler *sampler, const struct sensor *sensor, char *text)
{
	double state = sensor_number(text);

	sensor_add(sampler, sensor, state < 0 ? 0 : ceil(100 * state / (double)sensor->range));
}

/*
 * The INA3221 measures three rails. in1 to in3 are their voltages and have their labels, curr1 to
 * curr3 are their currents, and in4 to in7 are the voltages over the shunts, in microvolts.
 */
static bool is_ina3221(const struct sensor_site *site, const char *files)
{
	return !strcmp(site->title, "ina3221") && !fnmatch(files, site->file, 0);
}

static bool admit_shunt(struct sensor *sensor, struct sensor_site *site)
{
	return is_ina3221(site, "in[4-7]_*");
}

static bool admit_voltage(struct sensor *sensor, struct sensor_site *site)
{
	return !admit_shunt(sensor, site);
}

static const char *rail_file(const struct sensor_site *site, const char *suffix,
			     char name[SENSOR_WORD])
{
	snprintf(name, SENSOR_WORD, "in%c_%s", site->file[strlen("curr")], suffix);
	return name;
}

static bool admit_current(struct sensor *sensor, struct sensor_site *site)
{
	char name[SENSOR_WORD];

	if (is_ina3221(site, "curr[1-3]_*"))
		sensor_read_beside(site, rail_file(site, "label", name), site->channel);
	return true;
}

static bool admit_rail(struct sensor *sensor, struct sensor_site *site)
{
	char name[SENSOR_WORD];

	if (is_ina3221(site, "curr[1-3]_*"))
		sensor->partner = sensor_open_beside(site, rail_file(site, "input", name));
	return sensor->partner >= 0 && admit_current(sensor, site);
}

static void take_rail(struct sampler *sampler, const struct sensor *sensor, char *text)
{
	sensor_add(sampler, sensor, sensor_number(text) * sensor_read_number(sensor->partner));
}

/*
 * The firmware of a Raspberry Pi slows the CPU while this is set. On other chips the alarm does not
 * mean that anything is slowed.
 */
static bool admit_supply_alarm(struct sensor *sensor, struct sensor_site *site)
{
	return !strcmp(site->title, "rpi_volt");
}

/* nvgpu's load. Its link in /sys/devices and its devfreq device lead to one file. */
static void take_per_mille(struct sampler *sampler, const struct sensor *sensor, char *text)
{
	double value = sensor_number(text);

	if (value >= 0 && value <= 1000)
		sensor_add(sampler, sensor, value);
}

/* Rockchip's NPU driver tells devfreq nothing, so its load there is 100 even while it is off. */
static bool admit_devfreq_load(struct sensor *sensor, struct sensor_site *site)
{
	char link[PATH_MAX], driver[PATH_MAX] = "";

	snprintf(link, sizeof(link), "%.*sdevice/driver", (int)(site->file - site->path),
		 site->path);
	return readlink(link, driver, sizeof(driver) - 1) < 0 || fnmatch("*/RKNPU", driver, 0);
}

/* Rockchip's kernels have this: "75@800000000Hz". */
static void take_devfreq_load(struct sampler *sampler, const struct sensor *sensor, char *text)
{
	unsigned int percent;
	uint64_t hz;

	if (sscanf(text, "%u@%" SCNu64, &percent, &hz) == 2 && percent <= 100)
		sensor_add(sampler, sensor, percent);
}

/* "NPU load:  Core0: 35%, Core1:  0%,", or with one core "NPU load: 35%". */
static void take_rknpu(struct sampler *sampler, const struct sensor *sensor, char *text)
{
	unsigned int core, percent;

	if (sscanf(text, "NPU load: %u", &percent) == 1)
		sampler_add(sampler, percent, "%", "%s busy", sensor->name);
	for (; (text = strstr(text, "Core")); text++)
		if (sscanf(text, "Core%u: %u", &core, &percent) == 2)
			sampler_add(sampler, percent, "%", "%s core%u busy", sensor->name, core);
}

/* For each core, "scheduler[0]: rga3_core0" and then "\t load = 12%". Older drivers omit the %. */
static void take_rkrga(struct sampler *sampler, const struct sensor *sensor, char *text)
{
	unsigned int core, percent;

	for (; (text = strstr(text, "\nscheduler[")); text++)
		if (sscanf(text, " scheduler[%u]:%*[^\n] load = %u", &core, &percent) == 2)
			sampler_add(sampler, MIN(percent, 100U), "%", "%s core%u busy",
				    sensor->name, core);
}

const struct sensor_family sensor_families[] = {
	{ SAMPLER_FREQUENCY, CPUFREQ "scaling_cur_freq", "MHz", 1e-3, .what = "CPU" },
	{ SAMPLER_FREQUENCY, CPUFREQ "scaling_max_freq", "MHz", 1e-3, .what = "CPU limit" },
	{ SAMPLER_FREQUENCY, DEVFREQ "cur_freq", "MHz", 1e-6 },
	{ SAMPLER_FREQUENCY, DEVFREQ "max_freq", "MHz", 1e-6, .what = "limit" },

	{ SAMPLER_THERMAL, "/sys/class/thermal/thermal_zone*/temp", TEMPERATURE, 1, "type",
	  .take = take_temperature },
	{ SAMPLER_THERMAL, COOLING "cur_state", "level", 1, "type" },
	{ SAMPLER_THERMAL, COOLING "cur_state", "%", 1, "type", "throttled", admit_throttle,
	  take_throttle },
	{ SAMPLER_THERMAL, HWMON "temp*_input", TEMPERATURE, 1, "name", .take = take_temperature },

	{ SAMPLER_POWER, HWMON "power*_input", "mW", 1e-3, "name" },
	{ SAMPLER_POWER, HWMON "power*_average", "mW", 1e-3, "name", "average" },
	{ SAMPLER_POWER, HWMON "curr*_input", "mW", 1e-3, "name", .admit = admit_rail, take_rail },
	{ SAMPLER_POWER, HWMON "curr*_input", "mA", 1, "name", .admit = admit_current },
	{ SAMPLER_POWER, HWMON "in*_input", "mV", 1, "name", .admit = admit_voltage },
	{ SAMPLER_POWER, HWMON "in*_input", "uV", 1, "name", .admit = admit_shunt },
	{ SAMPLER_POWER, HWMON "in*_lcrit_alarm", "alarm", 1, "name", "low voltage" },
	{ SAMPLER_POWER, HWMON "energy*_input", "mW", 1e-3, "name", .take = take_total },
	{ SAMPLER_POWER, "/sys/class/powercap/*/energy_uj", "mW", 1e-3, "name",
	  .admit = admit_powercap, take_total },

	{ SAMPLER_GPU, "/sys/class/drm/card*/device/gpu_busy_percent", "%", 1, .what = "busy" },
	{ SAMPLER_GPU, "/sys/class/drm/card*/device/mem_info_vram_used", "KiB", 1.0 / 1024,
	  .what = "memory" },
	{ SAMPLER_GPU, "/sys/class/accel/*/device/npu_busy_time_us", "%", 1e-4, .what = "busy",
	  .take = take_total },
	{ SAMPLER_GPU, DEVFREQ "device/load", "%", 0.1, .what = "busy", .take = take_per_mille },
	{ SAMPLER_GPU, "/sys/devices/gpu.0/load", "%", 0.1, .what = "busy",
	  .take = take_per_mille },
	{ SAMPLER_GPU, "/sys/devices/platform/gpu.0/load", "%", 0.1, .what = "busy",
	  .take = take_per_mille },
	{ SAMPLER_GPU, DEVFREQ "load", "%", 1, .what = "busy", admit_devfreq_load,
	  take_devfreq_load },
	{ SAMPLER_GPU, "/sys/kernel/debug/rknpu/load", "%", 1, .take = take_rknpu },
	{ SAMPLER_GPU, "/proc/rknpu/load", "%", 1, .take = take_rknpu },
	{ SAMPLER_GPU, "/sys/kernel/debug/rkrga/load", "%", 1, .take = take_rkrga },
	{ SAMPLER_GPU, "/proc/rkrga/load", "%", 1, .take = take_rkrga },

	{ SAMPLER_THROTTLING, COOLING "cur_state", "%", 1, "type", "CPU cooling",
	  admit_cpu_throttle, take_throttle },
	{ SAMPLER_THROTTLING, COOLING "cur_state", "%", 1, "type", "cooling", admit_device_throttle,
	  take_throttle },
	{ SAMPLER_THROTTLING, CPUFREQ "scaling_max_freq", "%", 1, .what = "CPU frequency cut",
	  admit_cpu_limit, take_limit },
	{ SAMPLER_THROTTLING, DEVFREQ "max_freq", "%", 1, .what = "frequency cut",
	  admit_device_limit, take_limit },
	{ SAMPLER_THROTTLING, HWMON "in*_lcrit_alarm", "%", 100, "name", "CPU low voltage",
	  .admit = admit_supply_alarm },
	{ 0 },
};

/* The first file under the root that matches, or -1. */
static int pattern_open(const struct sampler *sampler, const char *below_root)
{
	char pattern[PATH_MAX];
	glob_t found;
	int fd;

	snprintf(pattern, sizeof(pattern), "%s%s", sampler->root, below_root);
	if (glob(pattern, 0, NULL, &found))
		return -1;
	fd = open(found.gl_pathv[0], O_RDONLY | O_CLOEXEC);
	globfree(&found);
	return fd;
}

static bool reads_rknpu(const struct sampler *sampler)
{
	for (size_t i = 0; i < sampler->sensor_count; i++)
		if (sampler->sensors[i].family->take == take_rknpu)
			return true;
	return false;
}

const char *sensors_advise(const struct sampler *sampler)
{
	const char *advice = NULL;
	int fd;

	if (sampler->id != SAMPLER_GPU)
		return NULL;
	fd = pattern_open(sampler, "/sys/bus/platform/drivers/pan*/*/profiling");
	if (fd >= 0) {
		if (sensor_read_number(fd) == 0)
			advice =
				"the Mali driver is not counting: as root, write 1 (Panfrost) or 3 "
				"(Panthor) to /sys/bus/platform/drivers/pan*/*/profiling";
		close(fd);
	}
	fd = pattern_open(sampler, "/sys/bus/platform/drivers/RKNPU");
	if (fd >= 0) {
		if (!reads_rknpu(sampler))
			advice = "the NPU's load takes root, and debugfs on /sys/kernel/debug";
		close(fd);
	}
	return advice;
}
