// SPDX-License-Identifier: MIT
#include "analysis/diff_names.h"

#include <string.h>

#include "base/table.h"

/* A shorter hexadecimal number is more likely an id, which a rerun has too. */
#define FEWEST_ADDRESS_DIGITS 6

uint64_t hash_without_pid(uint64_t hash, const char *name)
{
	const char *end = strstr(name, " (pid ") ?: strchr(name, 0);

	if (!name[strspn(name, "0123456789")])
		return hash;
	while (name < end)
		hash = hash_mix(hash, (unsigned char)*name++);
	return hash;
}

uint64_t hash_without_addresses(uint64_t hash, const char *name)
{
	while (*name) {
		size_t digits =
			strncmp(name, "0x", 2) ? 0 : strspn(name + 2, "0123456789abcdefABCDEF");

		if (digits >= FEWEST_ADDRESS_DIGITS)
			name += 2 + digits;
		else
			hash = hash_mix(hash, (unsigned char)*name++);
	}
	return hash;
}
