// SPDX-License-Identifier: GPL-2.0
/*
 * Simulated accelerators, each with a firmware trace buffer and a clock of its own.
 *
 * Job N starts its DMA at N * period_us on CLOCK_MONOTONIC, and is computed straight after. So a
 * test knows the true time of every event from the job's number alone.
 *
 * The firmware is a work item, the only writer of the FIFO, and drain is its only reader.
 */
#include <linux/kfifo.h>
#include <linux/math64.h>
#include <linux/module.h>
#include <linux/platform_device.h>
#include <linux/slab.h>
#include <linux/stagetrace.h>
#include <linux/workqueue.h>

#define SIM_MAX_DEVICES 16
#define SIM_QUEUES 2
#define SIM_CYCLES_HZ 800000000
#define SIM_BYTES_PER_JOB (1920 * 1080 * 3 / 2)

#define SIM_PARAMETER(name, value, text)  \
	static unsigned int name = value; \
	module_param(name, uint, 0444);   \
	MODULE_PARM_DESC(name, text " (default " #value ")")

SIM_PARAMETER(devices, 3, "How many devices to simulate");
SIM_PARAMETER(period_us, 10000, "Time from one job to the next");
SIM_PARAMETER(dma_us, 1000, "Time that a job spends in DMA");
SIM_PARAMETER(compute_us, 4000, "Time that a job spends computing");
SIM_PARAMETER(batch_ms, 20, "How long the firmware holds entries back");
SIM_PARAMETER(flushes, 1, "Whether the firmware can hand its entries over early without stopping");
SIM_PARAMETER(entries, 1024, "Size of the trace buffer, which overflows if a batch is larger");
SIM_PARAMETER(clock_hz, 1000000000, "Nominal rate of the 32-bit clock");
SIM_PARAMETER(drift_ppm, 200, "How fast even devices' clocks run, and how slow odd ones'");

enum {
	SIM_DMA,
	SIM_COMPUTE
};
enum {
	SIM_LOAD,
	SIM_BANDWIDTH
};

/* The four entries of a job, in order. */
enum {
	SIM_DMA_BEGIN,
	SIM_DMA_END,
	SIM_COMPUTE_BEGIN,
	SIM_COMPUTE_END,
	SIM_STEPS
};

struct sim {
	struct stagetrace_device *trace;
	struct delayed_work firmware;
	DECLARE_KFIFO_PTR(fifo, struct stagetrace_entry);
	u32 true_hz;
	u32 clock_offset;
	u64 job;
	unsigned int step;
	struct stagetrace_entry loss; /* not in the FIFO yet */
	bool stopped;
	atomic64_t emitted;
};

static struct platform_device *sim_devices[SIM_MAX_DEVICES];

static u32 sim_ticks(const struct sim *sim, u64 time)
{
	return mul_u64_u32_div(time, sim->true_hz, NSEC_PER_SEC) + sim->clock_offset;
}

static u64 sim_next_time(const struct sim *sim)
{
	u64 us = sim->job * period_us;

	if (sim->step >= SIM_DMA_END)
		us += dma_us;
	if (sim->step == SIM_COMPUTE_END)
		us += compute_us;
	return us * NSEC_PER_USEC;
}

static void sim_log(struct sim *sim, struct stagetrace_entry entry)
{
	atomic64_inc(&sim->emitted);
	/* The last slot is kept for the entry that reports the overflow. */
	if (!sim->loss.value && kfifo_avail(&sim->fifo) > 1) {
		kfifo_put(&sim->fifo, entry);
		return;
	}
	sim->loss.ticks = entry.ticks;
	sim->loss.value++;
}

/* Logs everything that has happened since the last batch. */
static void sim_write_batch(struct sim *sim)
{
	u64 now = ktime_get_ns();

	while (sim_next_time(sim) <= now) {
		struct stagetrace_entry entry = {
			.ticks = sim_ticks(sim, sim_next_time(sim)),
			.value = sim->job,
			.queue = (u32)sim->job % SIM_QUEUES,
			.index = sim->step < SIM_COMPUTE_BEGIN ? SIM_DMA : SIM_COMPUTE,
			.kind = sim->step % 2 ? STAGETRACE_EVENT_END : STAGETRACE_EVENT_BEGIN,
		};

		sim_log(sim, entry);
		if (++sim->step == SIM_STEPS) {
			sim->step = 0;
			sim->job++;
		}
	}
}

static void sim_run_firmware(struct work_struct *work)
{
	struct sim *sim = container_of(work, struct sim, firmware.work);

	sim_write_batch(sim);
	if (sim->loss.value && kfifo_put(&sim->fifo, sim->loss))
		sim->loss.value = 0;
	schedule_delayed_work(&sim->firmware, msecs_to_jiffies(batch_ms));
}

static int sim_start(void *context)
{
	struct sim *sim = context;
	u64 now = ktime_get_ns();

	kfifo_reset(&sim->fifo);
	sim->loss = (struct stagetrace_entry){ .kind = STAGETRACE_EVENT_LOST };
	sim->job = div_u64(div_u64(now, NSEC_PER_USEC), period_us) + 1;
	sim->step = 0;
	sim->stopped = false;
	/* Wrap a quarter of a second in, so that even a short recording crosses a wrap. */
	sim->clock_offset -= sim_ticks(sim, now + NSEC_PER_SEC / 4);
	atomic64_set(&sim->emitted, 0);
	schedule_delayed_work(&sim->firmware, msecs_to_jiffies(batch_ms));
	return 0;
}

static void sim_stop(void *context)
{
	struct sim *sim = context;

	cancel_delayed_work_sync(&sim->firmware);
	sim_write_batch(sim);
	sim->stopped = true;
}

static void sim_flush(void *context)
{
	struct sim *sim = context;

	cancel_delayed_work_sync(&sim->firmware);
	sim_run_firmware(&sim->firmware.work);
}

static int sim_drain(void *context, struct stagetrace_entry *to, unsigned int max)
{
	struct sim *sim = context;
	unsigned int count = kfifo_len(&sim->fifo);

	/* kfifo orders only its stores. This pairs with the barrier in kfifo_put(). */
	smp_rmb();
	count = kfifo_out(&sim->fifo, to, min(count, max));
	if (sim->stopped && sim->loss.value && count < max) {
		to[count++] = sim->loss;
		sim->loss.value = 0;
	}
	return count;
}

static int sim_read_clock(void *context, u64 *ticks)
{
	*ticks = sim_ticks(context, ktime_get_ns());
	return 0;
}

static int sim_read_cycles(void *context, u64 *cycles)
{
	*cycles = (u32)mul_u64_u32_div(ktime_get_ns(), SIM_CYCLES_HZ, NSEC_PER_SEC);
	return 0;
}

static int sim_read_gauge(void *context, unsigned int gauge, s64 *value)
{
	if (gauge == SIM_LOAD)
		*value = div_u64(100ULL * compute_us, period_us);
	else
		*value = div_u64((u64)SIM_BYTES_PER_JOB * USEC_PER_SEC, period_us);
	return 0;
}

static const struct stagetrace_ops sim_ops = {
	.start = sim_start,
	.stop = sim_stop,
	.flush = sim_flush,
	.drain = sim_drain,
	.read_clock = sim_read_clock,
	.read_cycles = sim_read_cycles,
	.read_gauge = sim_read_gauge,
};

static const struct stagetrace_label sim_stages[] = {
	[SIM_DMA] = { "dma", "PROCESS" },
	[SIM_COMPUTE] = { "compute", "PROCESS" },
};

static const struct stagetrace_label sim_gauges[] = {
	[SIM_LOAD] = { "load", "%" },
	[SIM_BANDWIDTH] = { "bandwidth", "B/s" },
};

static void sim_remove(void *context)
{
	struct sim *sim = context;

	stagetrace_unregister(sim->trace);
	kfifo_free(&sim->fifo);
}

static int sim_probe(struct platform_device *platform)
{
	u32 drift = mul_u64_u32_div(clock_hz, drift_ppm, 1000000);
	struct stagetrace_ops ops = sim_ops;
	char name[STAGETRACE_NAME_SIZE];
	const struct stagetrace_description description = {
		.name = name,
		.stages = sim_stages,
		.stage_count = ARRAY_SIZE(sim_stages),
		.gauges = sim_gauges,
		.gauge_count = ARRAY_SIZE(sim_gauges),
		.queue_count = SIM_QUEUES,
		.clock_hz = clock_hz,
		.clock_bits = 32,
		.cycles_hz = SIM_CYCLES_HZ,
		.cycles_bits = 32,
		.ops = &ops,
	};
	struct sim *sim = devm_kzalloc(&platform->dev, sizeof(*sim), GFP_KERNEL);

	if (!sim || kfifo_alloc(&sim->fifo, entries, GFP_KERNEL))
		return -ENOMEM;
	platform_set_drvdata(platform, sim);
	INIT_DELAYED_WORK(&sim->firmware, sim_run_firmware);
	sim->true_hz = platform->id % 2 ? clock_hz - drift : clock_hz + drift;

	if (!flushes)
		ops.flush = NULL;
	snprintf(name, sizeof(name), "sim%d", platform->id);
	sim->trace = stagetrace_register(&description, sim);
	return devm_add_action_or_reset(&platform->dev, sim_remove, sim) ?:
		       PTR_ERR_OR_ZERO(sim->trace);
}

/* Entries logged or lost in the latest recording. */
static ssize_t emitted_show(struct device *device, struct device_attribute *attribute, char *text)
{
	struct sim *sim = dev_get_drvdata(device);

	return sysfs_emit(text, "%lld\n", (long long)atomic64_read(&sim->emitted));
}
static DEVICE_ATTR_RO(emitted);

static struct attribute *sim_attrs[] = { &dev_attr_emitted.attr, NULL };
ATTRIBUTE_GROUPS(sim);

static struct platform_driver sim_driver = {
	.driver = { .name = KBUILD_MODNAME, .dev_groups = sim_groups },
	.probe = sim_probe,
};

static void sim_exit(void)
{
	unsigned int i;

	for (i = 0; i < devices; i++)
		platform_device_unregister(sim_devices[i]);
	platform_driver_unregister(&sim_driver);
}
module_exit(sim_exit);

static bool sim_parameters_are_valid(void)
{
	return devices <= SIM_MAX_DEVICES && period_us >= 10 &&
	       (u64)dma_us + compute_us <= period_us && batch_ms >= 1 && batch_ms <= 1000 &&
	       entries >= 4 && entries <= 65536 && clock_hz >= 1000 && clock_hz <= 4000000000U &&
	       drift_ppm <= 50000;
}

static int __init sim_init(void)
{
	unsigned int i;
	int err;

	if (!sim_parameters_are_valid())
		return -EINVAL;
	err = platform_driver_register(&sim_driver);
	if (err)
		return err;
	for (i = 0; i < devices && !err; i++) {
		sim_devices[i] = platform_device_register_simple(KBUILD_MODNAME, i, NULL, 0);
		err = PTR_ERR_OR_ZERO(sim_devices[i]);
	}
	if (err)
		sim_exit();
	return err;
}
module_init(sim_init);

MODULE_DESCRIPTION("Simulated accelerators for stagetrace");
MODULE_LICENSE("GPL");
