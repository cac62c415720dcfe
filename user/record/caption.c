// SPDX-License-Identifier: MIT
#include "record/caption.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/util.h"
#include "interpret/ffmpeg/interpreter.h"

#define SPACES " \t\n"
#define HIDDEN "***"

static __attribute__((format(printf, 2, 3))) void command_append(struct trace_info *info,
								 const char *format, ...)
{
	size_t length = strlen(info->command);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(info->command + length, sizeof(info->command) - length, format, arguments);
	va_end(arguments);
}

/* Such as rtspsrc's user-pw. x264enc's "pass" is none. */
static bool names_secret(const char *name)
{
	static const char *const signs[] = {
		"passw", "passphrase", "-pw", "pwd", "secret", "token"
	};

	for (size_t i = 0; i < ARRAY_SIZE(signs); i++)
		if (strcasestr(name, signs[i]))
			return true;
	return false;
}

/* Gives whether it is an option whose secret value comes next. */
static bool command_add_word(struct trace_info *info, char *word)
{
	char *equals = word + strcspn(word, "=:");

	if (*equals == '=') {
		*equals++ = '\0';
		ffmpeg_url_redact(equals);
		command_append(info, "%s=%s", word, names_secret(word) ? HIDDEN : equals);
		return false;
	}
	ffmpeg_url_redact(word);
	command_append(info, "%s", word);
	return *word == '-' && names_secret(word);
}

/* An argument may be a whole script or pipeline. A word that is cut could hide its '@'. */
static void command_add_argument(struct trace_info *info, const char *text, bool *secret_next)
{
	while (*text) {
		char word[sizeof(info->command)];
		size_t length = strcspn(text, SPACES), spaces = strspn(text + length, SPACES);

		snprintf(word, sizeof(word), "%.*s", (int)length, text);
		if (*secret_next || length >= sizeof(word)) {
			command_append(info, HIDDEN);
			*secret_next = false;
		} else {
			*secret_next = command_add_word(info, word);
		}
		command_append(info, "%.*s", (int)spaces, text + length);
		text += length + spaces;
	}
}

static void command_describe(struct trace_info *info, const struct session_settings *settings)
{
	bool secret_next = false;

	for (char **argument = settings->command; argument && *argument; argument++) {
		if (argument != settings->command)
			command_append(info, " ");
		command_add_argument(info, *argument, &secret_next);
	}
	for (size_t i = 0; i < settings->pids.count; i++)
		command_append(info, "%s%d", i ? "," : "pid ", settings->pids.pids[i]);
	for (size_t i = 0; i < settings->follow.count; i++)
		command_append(info, "%s%s", i ? "," : "following ", settings->follow.names[i]);
}

void caption_fill(struct trace_info *info, const struct session_settings *settings)
{
	FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");

	*info = (struct trace_info){ 0 };
	if (file) {
		if (fgets(info->boot_id, sizeof(info->boot_id), file))
			info->boot_id[strcspn(info->boot_id, "\n")] = '\0';
		fclose(file);
	}
	/* Half of it would be no JSON. */
	if (settings->options && strlen(settings->options) < sizeof(info->options))
		snprintf(info->options, sizeof(info->options), "%s", settings->options);
	gethostname(info->host, sizeof(info->host) - 1);
	command_describe(info, settings);
}
