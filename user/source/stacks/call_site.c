// SPDX-License-Identifier: MIT
#include "source/stacks/call_site.h"

#include <string.h>

static uint32_t last_word(const uint8_t code[CALL_SITE_SIZE])
{
	uint32_t word;

	memcpy(&word, code + CALL_SITE_SIZE - sizeof(word), sizeof(word));
	return word;
}

static inline int64_t sign_extend(uint32_t value, int bits)
{
	return (int32_t)(value << (32 - bits)) >> (32 - bits);
}

#if defined(__x86_64__)

/* Of the instruction "ff /2", by its operand's two bytes. */
static int indirect_call_length(uint8_t operand, uint8_t index)
{
	int mode = operand >> 6, base = operand & 7, length = 2;

	if (mode != 3 && base == 4) {
		length++;
		base = index & 7;
	}
	return length + (mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0);
}

struct call_site call_site_decode(const uint8_t code[CALL_SITE_SIZE], uint64_t address)
{
	if (code[CALL_SITE_SIZE - 5] == 0xe8)
		return (struct call_site){ true, address + sign_extend(last_word(code), 32) };
	for (int length = 2; length < CALL_SITE_SIZE; length++) {
		const uint8_t *at = code + CALL_SITE_SIZE - length;

		if (at[0] == 0xff && (at[1] >> 3 & 7) == 2 &&
		    indirect_call_length(at[1], length > 2 ? at[2] : 0) == length)
			return (struct call_site){ true };
	}
	return (struct call_site){ 0 };
}

#elif defined(__aarch64__)

struct call_site call_site_decode(const uint8_t code[CALL_SITE_SIZE], uint64_t address)
{
	uint32_t instruction = last_word(code);

	if (address % 4)
		return (struct call_site){ 0 };
	if (instruction >> 26 == 0x25) /* bl */
		return (struct call_site){ true, address - 4 + 4 * sign_extend(instruction, 26) };
	/* blr, also with pointer authentication */
	return (struct call_site){ (instruction & 0xfefff000) == 0xd63f0000 };
}

#else

static struct call_site thumb_call_decode(uint32_t first, uint32_t second, uint64_t address)
{
	uint32_t sign = first >> 10 & 1;
	uint32_t offset = sign << 24 | (~(second >> 13 ^ sign) & 1) << 23 |
			  (~(second >> 11 ^ sign) & 1) << 22 | (first & 0x3ff) << 12 |
			  (second & 0x7ff) << 1;

	if ((first & 0xf800) != 0xf000 || (second & 0xc000) != 0xc000)
		return (struct call_site){ (second & 0xff87) == 0x4780 }; /* blx rN */
	/* bl, or blx to ARM code, which counts from a whole word. */
	return (struct call_site){ true, (address & (second & 0x1000 ? ~1ULL : ~3ULL)) +
						 sign_extend(offset, 25) };
}

struct call_site call_site_decode(const uint8_t code[CALL_SITE_SIZE], uint64_t address)
{
	uint32_t instruction = last_word(code);
	uint64_t target = address + 4 + 4 * sign_extend(instruction, 24);

	if (address & 1)
		return thumb_call_decode(instruction & 0xffff, instruction >> 16, address);
	if (address & 2)
		return (struct call_site){ 0 };
	if (instruction >> 25 == 0x7d) /* blx to Thumb code */
		return (struct call_site){ true, target + (instruction >> 23 & 2) };
	if ((instruction >> 24 & 15) == 11) /* bl */
		return (struct call_site){ true, target };
	return (struct call_site){ (instruction & 0x0ffffff0) == 0x012fff30 }; /* blx rN */
}

#endif
