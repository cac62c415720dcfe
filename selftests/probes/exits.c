// SPDX-License-Identifier: MIT
/* exits FILE: the offset of every instruction that would get a probe as a function's exit. */
#include <inttypes.h>
#include <stdio.h>

#if WITH_BPF
#include "source/bpf/exits.h"

static int function_print(void *symbols, const struct function *function)
{
	struct exits exits;

	exits_find(&exits, symbols, function);
	for (size_t i = 0; i < exits.count; i++)
		printf("%" PRIx64 "\n", exits.offsets[i]);
	return 0;
}

int main(int argc, char **argv)
{
	struct symbols symbols;

	if (argc != 2 || symbols_open(&symbols, symbols_open_file(argv[1])))
		return 1;
	symbols_walk(&symbols, function_print, &symbols);
	symbols_close(&symbols);
	exits_unload_disassembler();
	return 0;
}
#else
int main(void)
{
	return 1;
}
#endif
