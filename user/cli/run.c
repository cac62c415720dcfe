// SPDX-License-Identifier: MIT
#include "cli/cli.h"
#include "cli/options.h"
#include "record/command.h"
#include "record/environment.h"

static const struct option_spec options[] = { { 0 } };

static const struct command_spec command = {
	.name = "run",
	.usage = "-- COMMAND...",
	.description =
		"Become the command, with the GStreamer plugin, the preloaded library and the hooks for Python in place but off. A later 'record -p' or 'record --follow' turns them on, and needs no root.",
	.options = options,
	.runs_command = true,
};

static void note(const char *text)
{
	cli_note("%s", text);
}

int cli_run(int argc, char **argv)
{
	int first = options_parse(&command, NULL, argc, argv);
	struct error error;

	if (first == argc)
		return cli_fail(EXIT_USAGE, "give a command: stagetrace run -- COMMAND...");
	if (!environment_add_plugin(&error) && !environment_add_python(note, &error) &&
	    !environment_add_preload(argv[first], note, &error))
		command_exec(argv + first, &error);
	return cli_fail(EXIT_FAILED, "%s", error.text);
}
