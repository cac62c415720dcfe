// SPDX-License-Identifier: MIT
/* read_profile TRACE: get its profile through the reader library, as a user's program does. */
#include <err.h>

#include <stagetrace_reader.h>

int main(int argc, char **argv)
{
	struct stagetrace_trace *trace = stagetrace_trace_new();
	struct stagetrace_profile *profile;

	if (argc != 2 || !trace)
		return 2;
	if (stagetrace_trace_add_file(trace, argv[1]) || stagetrace_trace_profile(trace, &profile))
		errx(1, "%s", stagetrace_trace_error(trace));
	stagetrace_profile_free(profile);
	stagetrace_trace_free(trace);
	return 0;
}
