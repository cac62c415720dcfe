// SPDX-License-Identifier: MIT
#include "cli/cli.h"
#include "cli/progress.h"
#include "cli/recorder.h"

int cli_record(int argc, char **argv)
{
	static const struct recorder_view view = { .update = progress_update,
						   .stop = progress_clear };
	static struct recorder_settings settings;
	static struct command_spec command = {
		.name = "record",
		.description =
			"Trace a command and its children, or running processes, into a dump, and print their profile to standard error. GStreamer, FFmpeg and libstagetrace are recognised with no option.",
	};

	return recorder_parse(&settings, &command, argc, argv) ?: recorder_run(&settings, &view);
}
