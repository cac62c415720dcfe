/* SPDX-License-Identifier: GPL-2.0 */
/* The state of an open file of /dev/stagetrace, and the entry point of its ioctls. */
#ifndef ST_IOCTL_H
#define ST_IOCTL_H

#include <linux/fs.h>

/* What an open file owns. Each is set once, with release ordering, and lives until the close. */
struct st_file {
	struct st_session *session;
	struct st_counter *counter;
	atomic_t started; /* raised by the one caller that may set ->session */
};

static inline struct st_session *st_file_session(const struct file *file)
{
	struct st_file *state = file->private_data;

	return smp_load_acquire(&state->session); /* st_ioctl_start() */
}

static inline struct st_counter *st_file_counter(const struct file *file)
{
	struct st_file *state = file->private_data;

	return smp_load_acquire(&state->counter); /* st_ioctl_counter_open() */
}

long st_ioctl(struct file *file, unsigned int number, unsigned long address);

#endif
