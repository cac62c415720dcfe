// SPDX-License-Identifier: GPL-2.0
/*
 * A driver for the tests and benchmarks. A write to /dev/exerciser runs one command to its end:
 *
 *	task N		emit N events, numbered from 0
 *	irq N CPU	the same from interrupts on another CPU
 *	nmi N CPU	the same from NMIs (x86)
 *	stray		emit an event for a stage that does not exist
 *	peer N		emit N ftrace events
 *	empty N		run the same loop with no event in it
 *	fences N CPU	see fence.h
 *	failures N CPU	the same, each signaled with an error
 *	jobs N MS CPU, relay N MS CPU: see job.h
 *	add FAULT, remove, await, descriptions: see faulty.h
 */
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/smp.h>
#include <linux/stagetrace.h>
#include <linux/uaccess.h>

#ifdef CONFIG_X86
#include <asm/apic.h>
#include <asm/nmi.h>
#endif

#include "faulty.h"
#include "fence.h"
#include "job.h"

#define CREATE_TRACE_POINTS
#include "peer_event.h"

enum {
	FROM_TASK,
	FROM_IRQ,
	FROM_NMI
};

static const struct stagetrace_label stages[] = {
	[FROM_TASK] = { "task", "PROCESS" },
	[FROM_IRQ] = { "irq", "PROCESS" },
	[FROM_NMI] = { "nmi", "PROCESS" },
};

static const struct stagetrace_description description = {
	.name = "exerciser",
	.stages = stages,
	.stage_count = ARRAY_SIZE(stages),
	.queue_count = 256,
};

static struct stagetrace_device *trace;

/* The queue repeats the low byte of the number, which shows a torn event. */
static __always_inline void exerciser_emit(unsigned int stage, unsigned int number)
{
	stagetrace_job_begin(trace, stage, number & 0xff, number);
}

#define exerciser_repeat(count, statement)           \
	({                                           \
		unsigned int i;                      \
                                                     \
		for (i = 0; i < (count); i++) {      \
			statement;                   \
			if (unlikely(!(i & 0xffff))) \
				cond_resched();      \
		}                                    \
		0;                                   \
	})

static void exerciser_interrupt(void *number)
{
	exerciser_emit(FROM_IRQ, *(unsigned int *)number);
}

static int exerciser_send_irqs(unsigned int count, unsigned int cpu)
{
	unsigned int i;
	int err = 0;

	for (i = 0; i < count && !err; i++)
		err = smp_call_function_single(cpu, exerciser_interrupt, &i, true);
	return err;
}

#ifdef CONFIG_X86
static atomic_t nmis;

static int exerciser_nmi(unsigned int type, struct pt_regs *registers)
{
	exerciser_emit(FROM_NMI, atomic_read(&nmis));
	atomic_inc(&nmis);
	return NMI_HANDLED;
}

static int exerciser_send_nmis(unsigned int count, unsigned int cpu)
{
	unsigned int i;
	int err;

	if (cpu >= nr_cpu_ids || !cpu_online(cpu))
		return -ENXIO;
	atomic_set(&nmis, 0);
	err = register_nmi_handler(NMI_LOCAL, exerciser_nmi, 0, "exerciser");
	if (err)
		return err;
	for (i = 0; i < count; i++) {
		preempt_disable();
		apic->send_IPI_mask(cpumask_of(cpu), NMI_VECTOR);
		preempt_enable();
		while (atomic_read(&nmis) == i)
			cond_resched();
	}
	unregister_nmi_handler(NMI_LOCAL, "exerciser");
	return 0;
}
#else
static int exerciser_send_nmis(unsigned int count, unsigned int cpu)
{
	return -EOPNOTSUPP;
}
#endif

static int exerciser_run(const char *command)
{
	unsigned int count, cpu, ms;
	char fault[16];

	if (sscanf(command, "task %u", &count) == 1)
		return exerciser_repeat(count, exerciser_emit(FROM_TASK, i));
	if (sscanf(command, "peer %u", &count) == 1)
		return exerciser_repeat(count, trace_peer_event(1, 1, FROM_TASK, i & 0xff, i));
	if (sscanf(command, "empty %u", &count) == 1)
		return exerciser_repeat(count, barrier());
	if (sscanf(command, "irq %u %u", &count, &cpu) == 2)
		return exerciser_send_irqs(count, cpu);
	if (sscanf(command, "nmi %u %u", &count, &cpu) == 2)
		return exerciser_send_nmis(count, cpu);
	if (sscanf(command, "fences %u %u", &count, &cpu) == 2)
		return fence_run(count, cpu, false);
	if (sscanf(command, "failures %u %u", &count, &cpu) == 2)
		return fence_run(count, cpu, true);
	if (sscanf(command, "jobs %u %u %u", &count, &ms, &cpu) == 3)
		return job_run(count, ms, cpu, false);
	if (sscanf(command, "relay %u %u %u", &count, &ms, &cpu) == 3)
		return job_run(count, ms, cpu, true);
	if (sscanf(command, "add %15s", fault) == 1)
		return faulty_add(fault);
	if (sysfs_streq(command, "await"))
		return faulty_await_drain();
	if (sysfs_streq(command, "descriptions"))
		return faulty_try_descriptions();
	if (sysfs_streq(command, "remove"))
		faulty_remove();
	else if (sysfs_streq(command, "stray"))
		exerciser_emit(256 + FROM_TASK, 0);
	else
		return -EINVAL;
	return 0;
}

static ssize_t exerciser_write(struct file *file, const char __user *from, size_t size,
			       loff_t *position)
{
	char command[32] = "";

	if (size >= sizeof(command))
		return -EINVAL;
	if (copy_from_user(command, from, size))
		return -EFAULT;
	return exerciser_run(command) ?: size;
}

static const struct file_operations exerciser_operations = {
	.owner = THIS_MODULE,
	.open = stream_open,
	.write = exerciser_write,
};

static struct miscdevice exerciser_node = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "exerciser",
	.fops = &exerciser_operations,
};

static int __init exerciser_init(void)
{
	int err;

	trace = stagetrace_register(&description, NULL);
	err = PTR_ERR_OR_ZERO(trace) ?: misc_register(&exerciser_node);
	if (err)
		stagetrace_unregister(trace);
	return err;
}
module_init(exerciser_init);

static void __exit exerciser_exit(void)
{
	misc_deregister(&exerciser_node);
	faulty_remove();
	stagetrace_unregister(trace);
}
module_exit(exerciser_exit);

MODULE_DESCRIPTION("Drives stagetrace's driver interface, for its tests");
MODULE_LICENSE("GPL");
