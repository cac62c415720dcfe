/* SPDX-License-Identifier: MIT */
/* Whether an address can be a return address: the instruction before it must be a call. */
#ifndef SOURCE_STACKS_CALL_SITE_H
#define SOURCE_STACKS_CALL_SITE_H

#include <stdbool.h>
#include <stdint.h>

#define CALL_SITE_SIZE 8

struct call_site {
	bool is_call;
	uint64_t target; /* zero unless the instruction itself names it */
};

/* @code ends at @address, which on 32-bit ARM is odd for Thumb. */
struct call_site call_site_decode(const uint8_t code[CALL_SITE_SIZE], uint64_t address);

#endif
