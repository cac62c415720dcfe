/* SPDX-License-Identifier: MIT */
/* Frame rules from DWARF's call frame information, which libdw interprets. */
#ifndef SOURCE_STACKS_DWARF_RULE_H
#define SOURCE_STACKS_DWARF_RULE_H

#include <elfutils/libdw.h>

#include "source/stacks/frame_rule.h"

/* False if @cfi is NULL, has no rule for @address, or has one that needs an unsampled register. */
bool dwarf_rule_find(Dwarf_CFI *cfi, uint64_t address, struct frame_rule *rule);

#endif
