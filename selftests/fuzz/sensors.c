// SPDX-License-Identifier: MIT
/* The files of a board's sensors, as file_tree.h has them. Each round is a sample. */
#include "fuzz/file_tree.h"
#include "fuzz/stored_events.h"
#include "source/sample/sampler.h"

#define MAX_ROUNDS 4
#define HWMON "/sys/class/hwmon/hwmon0/"

static const char *const paths[] = {
	"/sys/devices/system/cpu/cpufreq/policy0/scaling_cur_freq",
	"/sys/class/devfreq/gpu/cur_freq",
	"/sys/class/devfreq/gpu/load",
	"/sys/class/devfreq/gpu/device/load",
	"/sys/class/thermal/thermal_zone0/temp",
	"/sys/class/thermal/thermal_zone0/type",
	"/sys/class/thermal/cooling_device0/cur_state",
	"/sys/class/thermal/cooling_device0/max_state",
	"/sys/class/thermal/cooling_device0/type",
	HWMON "name",
	HWMON "temp1_input",
	HWMON "temp1_label",
	HWMON "curr1_input",
	HWMON "in1_input",
	HWMON "in1_label",
	HWMON "in4_input",
	HWMON "energy1_input",
	"/sys/class/powercap/rapl/name",
	"/sys/class/powercap/rapl/energy_uj",
	"/sys/class/powercap/rapl/max_energy_range_uj",
	"/sys/class/accel/accel0/device/npu_busy_time_us",
	"/proc/rknpu/load",
	"/proc/rkrga/load",
	NULL,
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor in = { data, data + size, false };
	struct names names = { 0 };
	struct sampler sampler = { .name = "sensors", .root = tree.root, .names = &names };

	tree_reset(paths);
	tree_fill(&in);
	for (sampler.id = 0; sampler.id < SAMPLER_COUNT; sampler.id++)
		sensors_find(&sampler);
	for (int round = 1; round <= MAX_ROUNDS; round++) {
		sampler_begin(&sampler, round * NS_PER_S);
		sensors_sample(&sampler);
		require(!sampler_flush(&sampler, &(struct event_sink){ require_storable, &names }));
		tree_fill(&in);
	}
	sampler_release(&sampler);
	names_release(&names);
	return 0;
}
