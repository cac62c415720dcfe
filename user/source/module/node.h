/* SPDX-License-Identifier: MIT */
/* The kernel module's node, and the devices behind it. */
#ifndef SOURCE_MODULE_NODE_H
#define SOURCE_MODULE_NODE_H

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"
#include "uapi/linux/stagetrace.h"

/* Gives a descriptor. */
int node_open(struct error *error);

/* Step to the next device that is present. All zeroes is before the first. */
bool node_next_device(int node, struct stagetrace_device_info *device);

/* The devices as text, such as "0 (npu0), 1 (npu1)". Gives how many there are. */
int node_list_devices(int node, char *text, size_t size);

bool node_counter_is_task(const char *name);
bool node_counter_is_cpu(const char *name);

/* Say why stagetrace_cycles_open() or another call failed with @code for the counter @name. */
int node_explain_counter(const char *name, int code, struct error *error);

#endif
