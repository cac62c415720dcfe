/* SPDX-License-Identifier: MIT */
/* Why the kernel refused a program or a map. */
#ifndef SOURCE_BPF_REFUSAL_H
#define SOURCE_BPF_REFUSAL_H

/* What the user can do about @err from loading a program, or NULL if it says nothing of that. */
const char *refusal_cause(int err);

/* -EOPNOTSUPP if @err is the kernel's fault, and otherwise @err. */
int refusal_blame(int err);

#endif
