/* SPDX-License-Identifier: MIT */
/*
 * Compiles an argument in a --probe into the register and the offsets at which the eBPF program
 * finds it on this architecture.
 */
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
