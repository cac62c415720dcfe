// SPDX-License-Identifier: GPL-2.0
/* The module, and its device file /dev/stagetrace. */
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "counter.h"
#include "device.h"
#include "ioctl.h"
#include "recording.h"
#include "session.h"

struct workqueue_struct *st_workqueue;

static int st_file_open(struct inode *inode, struct file *file)
{
	file->private_data = kzalloc(sizeof(struct st_file), GFP_KERNEL_ACCOUNT);
	return file->private_data ? stream_open(inode, file) : -ENOMEM;
}

static int st_file_release(struct inode *inode, struct file *file)
{
	st_recording_free(st_file_session(file));
	st_counter_close(st_file_counter(file));
	kfree(file->private_data);
	return 0;
}

static ssize_t st_file_read(struct file *file, char __user *to, size_t size, loff_t *position)
{
	struct st_session *session = st_file_session(file);

	return session ? st_session_read(session, to, size, !(file->f_flags & O_NONBLOCK)) : -ENXIO;
}

static __poll_t st_file_poll(struct file *file, poll_table *table)
{
	struct st_session *session = st_file_session(file);

	return session ? st_session_poll(session, file, table) : EPOLLERR;
}

static int st_file_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct st_session *session = st_file_session(file);

	return session ? st_session_mmap(session, vma) : -ENXIO;
}

static const struct file_operations st_file_operations = {
	.owner = THIS_MODULE,
	.open = st_file_open,
	.release = st_file_release,
	.read = st_file_read,
	.poll = st_file_poll,
	.mmap = st_file_mmap,
	.unlocked_ioctl = st_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

static struct miscdevice st_node = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "stagetrace",
	.fops = &st_file_operations,
	.mode = 0600,
};

static int __init st_init(void)
{
	int err;

	st_workqueue = alloc_workqueue("stagetrace", WQ_UNBOUND | WQ_FREEZABLE, 0);
	if (!st_workqueue)
		return -ENOMEM;
	err = st_counter_init();
	if (err)
		goto destroy_workqueue;
	err = misc_register(&st_node);
	if (err)
		goto exit_counter;
	return 0;

exit_counter:
	st_counter_exit();
destroy_workqueue:
	destroy_workqueue(st_workqueue);
	return err;
}
module_init(st_init);

static void __exit st_exit(void)
{
	misc_deregister(&st_node);
	st_counter_exit();
	destroy_workqueue(st_workqueue);
}
module_exit(st_exit);

MODULE_DESCRIPTION("Cycle counters and device trace buffers for stagetrace");
MODULE_LICENSE("GPL");
