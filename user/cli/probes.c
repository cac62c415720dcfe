// SPDX-License-Identifier: MIT
#include <fnmatch.h>
#include <limits.h>
#include <string.h>

#include "base/text.h"
#include "cli/cli.h"
#include "cli/options.h"
#include "source/bpf/probe_listing.h"

struct listing {
	int64_t pid;
	const char *pattern; /* or NULL */
	size_t count;
};

static const struct option_spec options[] = {
	{ .name = "pid",
	  .letter = 'p',
	  .type = OPTION_NUMBER,
	  .offset = offsetof(struct listing, pid),
	  .value = "PID",
	  .help = "Look in every file that this process has loaded.",
	  .minimum = 1,
	  .maximum = INT_MAX },
	{ 0 },
};

static const struct command_spec command = {
	.name = "probes",
	.usage = "FILE [PATTERN]\n-p PID [PATTERN]",
	.description =
		"List the functions and USDT probes that --probe can use, one to a line, as it takes them. FILE is a path, or the short name of a library or program. PATTERN is a part of the name, or a shell pattern for the whole of it.",
	.options = options,
};

static void entry_print(void *context, const struct probe_listing_entry *entry)
{
	struct listing *listing = context;

	if (listing->pattern && !strstr(entry->name, listing->pattern) &&
	    fnmatch(listing->pattern, entry->name, 0))
		return;
	listing->count++;
	text_print(stdout, entry->file);
	putchar(':');
	text_print(stdout, entry->name);
	if (entry->symbol) {
		putchar('\t');
		text_print(stdout, entry->symbol);
	}
	if (entry->arguments >= 0)
		printf("\t%d argument%s", entry->arguments, entry->arguments == 1 ? "" : "s");
	putchar('\n');
}

static int listing_print(struct listing *listing, const char *file, struct error *error)
{
	const struct probe_listing_reader reader = { entry_print, listing };

#if WITH_BPF
	return file ? probe_listing_read_file(file, &reader, error) :
		      probe_listing_read_process((pid_t)listing->pid, &reader, error);
#else
	(void)reader;
	return error_set(error, -1, "this build has no eBPF; build with BPF=1");
#endif
}

int cli_probes(int argc, char **argv)
{
	struct listing listing = { 0 };
	int next = options_parse(&command, &listing, argc, argv);
	const char *file = listing.pid || next == argc ? NULL : argv[next++];
	struct error error;

	if ((!file && !listing.pid) || argc - next > 1)
		return cli_fail(
			EXIT_USAGE,
			"give a file or -p PID, and at most one pattern; see 'stagetrace probes --help'");
	listing.pattern = next < argc ? argv[next] : NULL;
	if (listing_print(&listing, file, &error))
		return cli_fail(EXIT_FAILED, "%s", error.text);
	if (!listing.count && listing.pattern)
		return cli_fail(EXIT_FAILED, "no function or probe matches '%s'", listing.pattern);
	if (!listing.count)
		return cli_fail(EXIT_FAILED,
				"no function or probe was found; it may have been stripped");
	return cli_flush();
}
