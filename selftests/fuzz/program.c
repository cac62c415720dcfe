// SPDX-License-Identifier: MIT
/*
 * A program or a script, which the preloaded library looks at before it lets a child load it too.
 */
#include "base/program.h"

#include <elf.h>

#include "base/elf_symbols.h"
#include "fuzz/target.h"

static void symbol_visit(void *size, const char *name, bool defined)
{
	require(strlen(name) <= *(size_t *)size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct program_abi abi = program_own_abi();
	int fd = file_of(data, size);
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	if (program_is_foreign(path, &abi))
		require(size >= 2 && (!memcmp(data, "#!", 2) || !memcmp(data, ELFMAG, 2)));
	elf_symbols_walk(fd, symbol_visit, &size);
	close(fd);
	return 0;
}
