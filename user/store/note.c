// SPDX-License-Identifier: MIT
#include "store/note.h"

#include <stdio.h>

#include "model/redact.h"

static const struct field {
	const char *key;
	size_t offset, size;
} fields[] = {
#define FIELD(name) #name, offsetof(struct trace_info, name), sizeof(((struct trace_info *)0)->name)
	{ FIELD(boot_id) }, { FIELD(host) }, { FIELD(command) }, { FIELD(options) },
	{ FIELD(trigger) }, { FIELD(user) }, { FIELD(unfound) },
};

void note_encode(struct bytes *out, int64_t wall, const struct trace_info *info)
{
	bytes_varint(out, zigzag(wall));
	if (!info)
		return;
	bytes_string(out, "writer");
	bytes_string(out, "stagetrace " VERSION);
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

		for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
			if (!strcmp(key, fields[i].key))
				snprintf((char *)info + fields[i].offset, fields[i].size, "%s",
					 value);
	}
	redact_info(info);
	/* A clock that is set absurdly is no damage. */
	if (*wall < 0 || *wall > 2 * EVENT_TIME_LIMIT)
		*wall = 0;
	return !in.failed;
}
