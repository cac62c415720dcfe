/* SPDX-License-Identifier: MIT */
/*
 * Opens the kernel module's device file, lists the devices that have registered with it, and
 * explains failures.
 */
#ifndef SOURCE_MODULE_CHAR_DEVICE_H
#define SOURCE_MODULE_CHAR_DEVICE_H

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"
#include "uapi/linux/stagetrace.h"

/* Gives a descriptor. */
int char_device_open(struct error *error);

/* Step to the next device that is present. Zero @device to get the first. */
bool char_device_next_device(int fd, struct stagetrace_device_info *device);

/* The devices as text, such as "0 (npu0), 1 (npu1)". Gives how many there are. */
int char_device_list_devices(int fd, char *text, size_t size);

bool char_device_counter_is_task(const char *name);
bool char_device_counter_is_cpu(const char *name);

/* Say why stagetrace_cycles_open() or another call failed with @code for the counter @name. */
int char_device_explain_counter(const char *name, int code, struct error *error);

#endif
