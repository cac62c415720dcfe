/* SPDX-License-Identifier: MIT */
/* Opens a path with O_PATH, so that the file cannot be swapped between a check and its use. */
#ifndef BASE_PIN_H
#define BASE_PIN_H

#include <stdbool.h>
#include <sys/stat.h>

struct pin {
	int fd; /* O_PATH */
	struct stat status;
	bool ours; /* the entry at the path itself belongs to this user or to root */
};

/*
 * Follows a link at the end of @path only if it is this user's or root's, and otherwise fails with
 * -ELOOP. After a success, pin_close() must follow.
 */
int pin_open(struct pin *pin, const char *path);
void pin_close(struct pin *pin);

/*
 * Open the pinned file with @flags, for reading or writing. Gives a descriptor or a negative errno.
 */
int pin_reopen(const struct pin *pin, int flags);

#endif
