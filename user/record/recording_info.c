// SPDX-License-Identifier: MIT
#include "record/recording_info.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "model/clock.h"
#include "model/redact.h"

static __attribute__((format(printf, 2, 3))) void command_append(struct trace_info *info,
								 const char *format, ...)
{
	size_t length = strlen(info->command);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(info->command + length, sizeof(info->command) - length, format, arguments);
	va_end(arguments);
}

static void command_describe(struct trace_info *info, const struct session_settings *settings)
{
	char **words = settings->command;

	if (words && !settings->keep_arguments)
		redact_command(info->command, sizeof(info->command), words);
	for (size_t i = 0; words && settings->keep_arguments && words[i]; i++)
		command_append(info, "%s%s", i ? " " : "", words[i]);
	for (size_t i = 0; i < settings->pids.count; i++)
		command_append(info, "%s%d", i ? "," : "pid ", settings->pids.pids[i]);
	for (size_t i = 0; i < settings->follow.count; i++)
		command_append(info, "%s%s", i ? "," : "following ",
			       settings->follow.names[i].text);
}

void recording_info_fill(struct trace_info *info, const struct session_settings *settings)
{
	FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");

	*info = (struct trace_info){ 0 };
	if (file) {
		if (fgets(info->boot_id, sizeof(info->boot_id), file))
			info->boot_id[strcspn(info->boot_id, "\n")] = '\0';
		fclose(file);
	}
	/* Truncated options would not be valid JSON, so leave them out if they do not fit. */
	if (settings->options &&
	    redact_text(info->options, sizeof(info->options), settings->options,
			strlen(settings->options), REDACT_JSON) == sizeof(info->options) - 1)
		*info->options = '\0';
	memcpy(info->user, settings->user, sizeof(info->user));
	info->clock_errors[0] = clock_wall_error();
	gethostname(info->host, sizeof(info->host) - 1);
	command_describe(info, settings);
}
