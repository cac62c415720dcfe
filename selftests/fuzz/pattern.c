// SPDX-License-Identifier: MIT
/* A name, a URL, and then patterns, as for --module or --name-stream; one to a line. */
#include "base/pattern.h"

#include "fuzz/target.h"
#include "model/stream_naming.h"

#define MAX_PATTERNS 8

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor in = { data, data + size, false };
	char *name = take_line(&in), *url = take_line(&in), *lines[MAX_PATTERNS];
	struct stream_naming naming = { 0 };
	char given[NAMES_MAX_LENGTH + 1];
	const char *chosen;
	size_t count = 0;

	require(pattern_matches(name, name) && pattern_matches("none,*", name));
	while (cursor_left(&in) && count < MAX_PATTERNS) {
		const char *line = lines[count++] = take_line(&in);
		struct error error = { "" };
		size_t before = naming.count;
		bool taken = succeeded(stream_naming_parse(&naming, line, &error), &error);

		require(naming.count == before + taken);
		require(pattern_matches_stage(line, url, name) || !pattern_matches(line, name));
	}
	chosen = stream_naming_apply(&naming, name, *url ? url : NULL, given);
	require(chosen == name || (chosen == given && naming.count && *given));
	while (count)
		free(lines[--count]);
	free(name);
	free(url);
	return 0;
}
