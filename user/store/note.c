// SPDX-License-Identifier: MIT
#include "store/note.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "model/redact.h"

#define CLOCK_ERROR_KEY "clock_error"
#define CORES_KEY "cores"

static const struct field {
	const char *key;
	size_t offset, size;
} fields[] = {
#define FIELD(name) #name, offsetof(struct trace_info, name), sizeof(((struct trace_info *)0)->name)
	{ FIELD(boot_id) }, { FIELD(host) }, { FIELD(command) }, { FIELD(options) },
	{ FIELD(trigger) }, { FIELD(user) }, { FIELD(unfound) },
};

/* A value of zero is not stored. */
static void number_encode(struct bytes *out, const char *key, int64_t value)
{
	char number[24];

	if (!value)
		return;
	snprintf(number, sizeof(number), "%" PRId64, value);
	bytes_string(out, key);
	bytes_string(out, number);
}

void note_encode(struct bytes *out, int64_t wall, const struct trace_info *info)
{
	bytes_varint(out, zigzag(wall));
	if (!info)
		return;
	bytes_string(out, "writer");
	bytes_string(out, "stagetrace " VERSION);
	number_encode(out, CLOCK_ERROR_KEY, info->clock_errors[0]);
	number_encode(out, CORES_KEY, info->millicores);
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		const char *value = (const char *)info + fields[i].offset;

		if (!*value)
			continue;
		bytes_string(out, fields[i].key);
		bytes_add(out, value, strnlen(value, fields[i].size));
		bytes_byte(out, 0);
	}
}

bool note_decode(struct cursor in, int64_t *wall, struct trace_info *info)
{
	*wall = unzigzag(cursor_varint(&in));
	while (cursor_left(&in) && !in.failed) {
		const char *key = cursor_string(&in);
		const char *value = cursor_string(&in);

		if (!strcmp(key, CLOCK_ERROR_KEY))
			info->clock_errors[0] = trace_clock_error(strtoll(value, NULL, 10));
		if (!strcmp(key, CORES_KEY))
			info->millicores = strtoul(value, NULL, 10);
		for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
			if (!strcmp(key, fields[i].key))
				snprintf((char *)info + fields[i].offset, fields[i].size, "%s",
					 value);
	}
	redact_info(info);
	/*
	 * An absurd wall time means that the clock was set wrongly, not that the dump is damaged.
	 */
	if (*wall < 0 || *wall > 2 * EVENT_TIME_LIMIT)
		*wall = 0;
	return !in.failed;
}
