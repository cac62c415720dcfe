/* SPDX-License-Identifier: MIT */
/* Where this architecture keeps an argument, as steps for the probe to follow. */
#ifndef SOURCE_BPF_FETCH_H
#define SOURCE_BPF_FETCH_H

#include "interpret/probe/spec.h"
#include "uapi/user_probes.h"

/*
 * At a function's entry if @operands is NULL, and otherwise at a USDT probe with those operands.
 * Gives -ERANGE if it has no such argument, and -ENOTSUP for an operand that cannot be followed.
 */
int fetch_compile(struct probe_fetch *fetch, const struct probe_value *value, const char *operands);

#endif
