// SPDX-License-Identifier: GPL-2.0
/*
 * A traced driver for QEMU's "edu" PCI device, which computes factorials.
 *
 * Writing a u32 to /dev/eduN runs one job, and returns when its interrupt has come. The device
 * takes one job at a time, so writers queue on a mutex.
 */
#include <linux/completion.h>
#include <linux/idr.h>
#include <linux/interrupt.h>
#include <linux/kref.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/pci.h>
#include <linux/rwsem.h>
#include <linux/stagetrace.h>
#include <linux/uaccess.h>

#define EDU_FACTORIAL 0x08
#define EDU_STATUS 0x20
#define EDU_STATUS_BUSY 0x01
#define EDU_STATUS_INTERRUPT 0x80
#define EDU_INTERRUPT_STATUS 0x24
#define EDU_INTERRUPT_ACK 0x64
#define EDU_TIMEOUT (10 * HZ)

enum {
	EDU_QUEUE,
	EDU_RUN
};
enum {
	EDU_DEPTH
};

static const struct stagetrace_label edu_stages[] = {
	[EDU_QUEUE] = { "factorial", "INPUT_QUEUE" },
	[EDU_RUN] = { "factorial", "PROCESS" },
};

static const struct stagetrace_label edu_gauges[] = {
	[EDU_DEPTH] = { "depth", "jobs" },
};

struct edu {
	struct kref kref; /* open files outlive the device */
	struct rw_semaphore present; /* read-held by each writer */
	void __iomem *registers; /* NULL once removed */
	struct stagetrace_device *trace;
	struct miscdevice node;
	int index;
	char name[16];

	atomic_t depth;
	atomic64_t last_job;
	struct mutex engine;
	atomic64_t running; /* the job that the next interrupt ends, or 0 */
	struct completion done;
};

static DEFINE_IDA(edu_indices);

static irqreturn_t edu_interrupt(int irq, void *context)
{
	struct edu *edu = context;
	u32 status = readl(edu->registers + EDU_INTERRUPT_STATUS);
	u64 job;

	if (!status)
		return IRQ_NONE;
	writel(status, edu->registers + EDU_INTERRUPT_ACK);
	job = atomic64_xchg(&edu->running, 0);
	if (job) {
		stagetrace_job_end(edu->trace, EDU_RUN, 0, job);
		complete(&edu->done);
	}
	return IRQ_HANDLED;
}

static int edu_run(struct edu *edu, u64 job, u32 operand)
{
	stagetrace_job_begin(edu->trace, EDU_RUN, 0, job);
	/* The device is still busy with an earlier job that timed out. */
	if (readl(edu->registers + EDU_STATUS) & EDU_STATUS_BUSY) {
		stagetrace_job_drop(edu->trace, EDU_RUN, 0, job);
		return -EBUSY;
	}
	atomic64_set(&edu->running, job);
	writel(operand, edu->registers + EDU_FACTORIAL);
	if (wait_for_completion_timeout(&edu->done, EDU_TIMEOUT))
		return 0;
	if (!atomic64_xchg(&edu->running, 0)) {
		/* The interrupt came at the last moment. */
		wait_for_completion(&edu->done);
		return 0;
	}
	stagetrace_job_drop(edu->trace, EDU_RUN, 0, job);
	return -ETIMEDOUT;
}

static int edu_submit(struct edu *edu, u32 operand)
{
	u64 job = atomic64_inc_return(&edu->last_job);
	int err;

	stagetrace_job_submit(edu->trace, EDU_QUEUE, 0, job);
	stagetrace_job_begin(edu->trace, EDU_QUEUE, 0, job);
	stagetrace_gauge_set(edu->trace, EDU_DEPTH, atomic_inc_return(&edu->depth));
	err = mutex_lock_interruptible(&edu->engine);
	if (err) {
		stagetrace_job_drop(edu->trace, EDU_QUEUE, 0, job);
	} else {
		stagetrace_job_end(edu->trace, EDU_QUEUE, 0, job);
		err = edu_run(edu, job, operand);
		mutex_unlock(&edu->engine);
	}
	stagetrace_gauge_set(edu->trace, EDU_DEPTH, atomic_dec_return(&edu->depth));
	return err;
}

static struct edu *edu_of(struct file *file)
{
	return container_of(file->private_data, struct edu, node);
}

static ssize_t edu_write(struct file *file, const char __user *from, size_t size, loff_t *position)
{
	struct edu *edu = edu_of(file);
	u32 operand;
	int err;

	if (size != sizeof(operand))
		return -EINVAL;
	if (copy_from_user(&operand, from, size))
		return -EFAULT;
	down_read(&edu->present);
	err = edu->registers ? edu_submit(edu, operand) : -ENODEV;
	up_read(&edu->present);
	return err ?: size;
}

static void edu_free(struct kref *kref)
{
	kfree(container_of(kref, struct edu, kref));
}

static int edu_open(struct inode *inode, struct file *file)
{
	kref_get(&edu_of(file)->kref);
	return stream_open(inode, file);
}

static int edu_release(struct inode *inode, struct file *file)
{
	kref_put(&edu_of(file)->kref, edu_free);
	return 0;
}

static const struct file_operations edu_operations = {
	.owner = THIS_MODULE,
	.open = edu_open,
	.release = edu_release,
	.write = edu_write,
};

static struct edu *edu_new(void __iomem *registers)
{
	struct edu *edu = kzalloc(sizeof(*edu), GFP_KERNEL);

	if (!edu)
		return NULL;
	edu->index = ida_alloc(&edu_indices, GFP_KERNEL);
	if (edu->index < 0) {
		kfree(edu);
		return NULL;
	}
	kref_init(&edu->kref);
	init_rwsem(&edu->present);
	mutex_init(&edu->engine);
	init_completion(&edu->done);
	edu->registers = registers;
	snprintf(edu->name, sizeof(edu->name), "edu%d", edu->index);
	edu->node.minor = MISC_DYNAMIC_MINOR;
	edu->node.name = edu->name;
	edu->node.fops = &edu_operations;
	return edu;
}

static void edu_register_trace(struct edu *edu)
{
	const struct stagetrace_description description = {
		.name = edu->name,
		.stages = edu_stages,
		.stage_count = ARRAY_SIZE(edu_stages),
		.gauges = edu_gauges,
		.gauge_count = ARRAY_SIZE(edu_gauges),
	};

	/* On failure the device still works, untraced. */
	edu->trace = stagetrace_register(&description, edu);
}

static void edu_retire(struct edu *edu)
{
	stagetrace_unregister(edu->trace);
	ida_free(&edu_indices, edu->index);
	kref_put(&edu->kref, edu_free);
}

static int edu_probe(struct pci_dev *pci, const struct pci_device_id *id)
{
	struct edu *edu;
	int err;

	err = pcim_enable_device(pci) ?: pcim_iomap_regions(pci, BIT(0), KBUILD_MODNAME);
	if (err)
		return err;
	edu = edu_new(pcim_iomap_table(pci)[0]);
	if (!edu)
		return -ENOMEM;
	pci_set_drvdata(pci, edu);
	edu_register_trace(edu);

	err = request_irq(pci->irq, edu_interrupt, IRQF_SHARED, edu->name, edu);
	if (err)
		goto retire;
	writel(EDU_STATUS_INTERRUPT, edu->registers + EDU_STATUS);
	err = misc_register(&edu->node);
	if (err)
		goto free_irq;
	return 0;

free_irq:
	free_irq(pci->irq, edu);
retire:
	edu_retire(edu);
	return err;
}

/* Everything that emits events stops before the trace device goes. */
static void edu_remove(struct pci_dev *pci)
{
	struct edu *edu = pci_get_drvdata(pci);

	misc_deregister(&edu->node);
	down_write(&edu->present);
	writel(0, edu->registers + EDU_STATUS);
	free_irq(pci->irq, edu);
	edu->registers = NULL;
	up_write(&edu->present);
	edu_retire(edu);
}

static const struct pci_device_id edu_ids[] = { { PCI_DEVICE(0x1234, 0x11e8) }, {} };
MODULE_DEVICE_TABLE(pci, edu_ids);

static struct pci_driver edu_driver = {
	.name = KBUILD_MODNAME,
	.id_table = edu_ids,
	.probe = edu_probe,
	.remove = edu_remove,
};
module_pci_driver(edu_driver);

MODULE_DESCRIPTION("QEMU's edu device, traced with stagetrace");
MODULE_LICENSE("GPL");
