// SPDX-License-Identifier: GPL-2.0
/* Checks each ioctl against one table, then hands it on. */
#include <linux/build_bug.h>
#include <linux/string.h>
#include <linux/uaccess.h>

#include "counter.h"
#include "recording.h"
#include "ioctl.h"
#include "registry.h"
#include "session.h"

static_assert(sizeof(struct stagetrace_device_event) == 32);
static_assert(sizeof(struct stagetrace_start) == 64);
static_assert(sizeof(struct stagetrace_select) == 56);
static_assert(sizeof(struct stagetrace_device_info) == 80);
static_assert(sizeof(struct stagetrace_label_info) == 96);
static_assert(sizeof(struct stagetrace_counter_open) == 32);
static_assert(sizeof(struct stagetrace_counter_value) == 32);

/* Every argument ends with this many reserved bytes. */
#define RESERVED_SIZE sizeof_field(struct stagetrace_start, reserved)

union st_argument {
	struct stagetrace_start start;
	struct stagetrace_select select;
	struct stagetrace_device_info device;
	struct stagetrace_label_info label;
	struct stagetrace_counter_open open;
	struct stagetrace_counter_value value;
};

static int st_ioctl_start(struct file *file, union st_argument *argument)
{
	struct st_file *state = file->private_data;
	struct st_session *session;

	if (argument->start.flags & ~STAGETRACE_START_SKIP_FAILED)
		return -EINVAL;
	if (atomic_xchg(&state->started, 1))
		return -EBUSY;
	session = st_recording_start(&argument->start);
	if (IS_ERR(session)) {
		atomic_set(&state->started, 0);
		return PTR_ERR(session);
	}
	smp_store_release(&state->session, session); /* st_file_session() */
	return 0;
}

static int st_ioctl_stop(struct file *file, union st_argument *argument)
{
	st_recording_stop(st_file_session(file));
	return 0;
}

static int st_ioctl_flush(struct file *file, union st_argument *argument)
{
	st_session_flush(st_file_session(file));
	return 0;
}

static int st_ioctl_select(struct file *file, union st_argument *argument)
{
	const struct stagetrace_select *select = &argument->select;

	if (select->flags || select->padding || !select->name[0] ||
	    !memchr(select->name, 0, sizeof(select->name)))
		return -EINVAL;
	return st_registry_select(st_file_session(file), select->name);
}

static int st_ioctl_device(struct file *file, union st_argument *argument)
{
	if (argument->device.flags || argument->device.padding)
		return -EINVAL;
	return st_registry_describe(&argument->device);
}

static int st_ioctl_label(struct file *file, union st_argument *argument)
{
	if (argument->label.flags & ~STAGETRACE_LABEL_GAUGE || argument->label.padding)
		return -EINVAL;
	return st_registry_label(&argument->label);
}

static int st_ioctl_counter_open(struct file *file, union st_argument *argument)
{
	struct st_file *state = file->private_data;
	struct st_counter *counter;

	if (argument->open.flags & ~STAGETRACE_COUNTER_USER_ONLY || argument->open.padding)
		return -EINVAL;
	counter = st_counter_open(&argument->open);
	if (IS_ERR(counter))
		return PTR_ERR(counter);
	if (cmpxchg_release(&state->counter, NULL, counter)) { /* st_file_counter() */
		st_counter_close(counter);
		return -EEXIST;
	}
	return 0;
}

static int st_ioctl_counter_enable(struct file *file, union st_argument *argument)
{
	return st_counter_enable(st_file_counter(file), true);
}

static int st_ioctl_counter_disable(struct file *file, union st_argument *argument)
{
	return st_counter_enable(st_file_counter(file), false);
}

static int st_ioctl_counter_reset(struct file *file, union st_argument *argument)
{
	return st_counter_reset(st_file_counter(file));
}

static int st_ioctl_counter_read(struct file *file, union st_argument *argument)
{
	if (argument->value.flags)
		return -EINVAL;
	argument->value.origin = 0;
	return st_counter_read(st_file_counter(file), &argument->value.value);
}

static int st_ioctl_counter_frequency(struct file *file, union st_argument *argument)
{
	if (argument->value.flags)
		return -EINVAL;
	return st_counter_frequency(st_file_counter(file), &argument->value.value,
				    &argument->value.origin);
}

#define WRITABLE BIT(0)
#define SESSION BIT(1)
#define COUNTER BIT(2)

static const struct st_command {
	unsigned int number;
	unsigned int needs;
	int (*run)(struct file *file, union st_argument *argument);
} commands[] = {
	{ STAGETRACE_IOC_START, WRITABLE, st_ioctl_start },
	{ STAGETRACE_IOC_STOP, WRITABLE | SESSION, st_ioctl_stop },
	{ STAGETRACE_IOC_FLUSH, WRITABLE | SESSION, st_ioctl_flush },
	{ STAGETRACE_IOC_SELECT, WRITABLE | SESSION, st_ioctl_select },
	{ STAGETRACE_IOC_DEVICE, 0, st_ioctl_device },
	{ STAGETRACE_IOC_LABEL, 0, st_ioctl_label },
	{ STAGETRACE_IOC_COUNTER_OPEN, WRITABLE, st_ioctl_counter_open },
	{ STAGETRACE_IOC_COUNTER_ENABLE, WRITABLE | COUNTER, st_ioctl_counter_enable },
	{ STAGETRACE_IOC_COUNTER_DISABLE, WRITABLE | COUNTER, st_ioctl_counter_disable },
	{ STAGETRACE_IOC_COUNTER_RESET, WRITABLE | COUNTER, st_ioctl_counter_reset },
	{ STAGETRACE_IOC_COUNTER_READ, COUNTER, st_ioctl_counter_read },
	{ STAGETRACE_IOC_COUNTER_FREQUENCY, COUNTER, st_ioctl_counter_frequency },
};

static const struct st_command *st_ioctl_find(unsigned int number)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(commands); i++)
		if (_IOC_TYPE(number) == STAGETRACE_IOC_TYPE &&
		    _IOC_NR(number) == _IOC_NR(commands[i].number))
			return &commands[i];
	return NULL;
}

long st_ioctl(struct file *file, unsigned int number, unsigned long address)
{
	const struct st_command *command = st_ioctl_find(number);
	void __user *user = (void __user *)address;
	size_t size = _IOC_SIZE(number);
	union st_argument argument;
	int err;

	if (!command)
		return -ENOTTY;
	if (number != command->number || size > sizeof(argument))
		return -EINVAL;
	if (command->needs & WRITABLE && !(file->f_mode & FMODE_WRITE))
		return -EBADF;
	if ((command->needs & SESSION && !st_file_session(file)) ||
	    (command->needs & COUNTER && !st_file_counter(file)))
		return -ENXIO;
	if (copy_from_user(&argument, user, size))
		return -EFAULT;
	if (size && memchr_inv((void *)&argument + size - RESERVED_SIZE, 0, RESERVED_SIZE))
		return -EINVAL;

	err = command->run(file, &argument);
	if (!err && _IOC_DIR(number) & _IOC_READ && copy_to_user(user, &argument, size))
		return -EFAULT;
	return err;
}
