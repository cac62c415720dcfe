// SPDX-License-Identifier: MIT
/* The name of a function to probe, and then the lines of /proc/kallsyms. */
#include "source/kernel/kallsyms.h"

#include "fuzz/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor in = { data, data + size, false };
	char *name = take_line(&in);
	struct kallsyms symbols = { strndup((const char *)in.at, cursor_left(&in)) };
	struct error error = { "" };

	if (succeeded(kallsyms_check_function(&symbols, name, &error), &error))
		require(strstr(symbols.text, strchr(name, ':') ? strchr(name, ':') + 1 : name));
	kallsyms_release(&symbols);
	free(name);
	return 0;
}
