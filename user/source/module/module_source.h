/* SPDX-License-Identifier: MIT */
/* The source for devices: the rings of the kernel module. */
#ifndef SOURCE_MODULE_MODULE_SOURCE_H
#define SOURCE_MODULE_MODULE_SOURCE_H

#include "base/memory_budget.h"
#include "model/names.h"
#include "source/source.h"

/*
 * @devices is "all", or ids and names between commas. An id selects the device that has it now,
 * which is followed by its name from then on. @names and @budget outlive the source. A @gauge_hz of
 * zero is the default.
 */
int module_source_open(struct source **source, struct names *names, const char *devices,
		       int64_t buffer, struct memory_budget *budget, double gauge_hz,
		       struct error *error);

/*
 * Until this call the devices are not traced, and the source must not be read. With "all", one that
 * cannot start is left out, with a @note.
 */
int module_source_start(struct source *source, note_handler *note, struct error *error);

/* How many of the lost events a device itself reported, so that no --buffer would save them. */
uint64_t module_source_device_losses(const struct source *source);

#endif
