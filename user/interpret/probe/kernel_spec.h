/* SPDX-License-Identifier: MIT */
/* The part of --probe's grammar that names places in the kernel. docs/drivers.md has it. */
#ifndef INTERPRET_PROBE_KERNEL_SPEC_H
#define INTERPRET_PROBE_KERNEL_SPEC_H

#include "interpret/probe/spec.h"

/* Whether either point of @text, which is "POINT" or "POINT..POINT", is in the kernel. */
bool kernel_spec_is_meant(const char *text);

/* Cuts @text into the points' strings. */
int kernel_spec_parse_points(struct probe_spec *spec, char *text, struct error *error);

/* Check the spec, once its frame= and stream= settings have been parsed. */
int kernel_spec_check(const struct probe_spec *spec, struct error *error);

#endif
