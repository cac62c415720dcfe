// SPDX-License-Identifier: MIT
#include "cli/cli.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "model/redact.h"

const char *const cli_text_or_json[] = { "text", "json", NULL };

int cli_fail(int status, const char *format, ...)
{
	va_list arguments;
	char line[2048], redacted[sizeof(line)];

	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	redact_text(redacted, sizeof(redacted), line, strlen(line), REDACT_MESSAGE);
	fputs(CLI_PREFIX, stderr);
	text_print(stderr, redacted);
	fputc('\n', stderr);
	return status;
}

int cli_flush(void)
{
	if (fflush(stdout) || ferror(stdout))
		return cli_fail(EXIT_FAILED, "cannot write standard output: %s", strerror(errno));
	return EXIT_DONE;
}
