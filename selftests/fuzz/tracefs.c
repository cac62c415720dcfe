// SPDX-License-Identifier: MIT
/*
 * A tracepoint's format file, as file_tree.h has it, and then one of its records. Each field is
 * read from that record.
 */
#include "fuzz/file_tree.h"
#include "source/kernel/site.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const paths[] = { "/events/a/b/format", NULL };
	static struct trace_format format;
	struct cursor in = { data, data + size, false };

	tree_reset(paths);
	tree_fill(&in);
	if (tracefs_read_format(tree.root, "a", "b", &format))
		return 0;
	require(format.id >= 0 && format.count <= TRACEFS_MAX_FIELDS);
	for (const struct trace_field *field = format.fields; field < format.fields + format.count;
	     field++) {
		struct site site = { .frame = { *field } };
		struct probe_hit hit = { 0 };

		require(tracefs_field(&format, field->name));
		/* site_open() refuses the others. */
		if (field->form != FIELD_OTHER)
			site_read(&site, in.at, cursor_left(&in), &hit);
		require(strnlen(hit.frame_text, PROBE_TEXT_SIZE) < PROBE_TEXT_SIZE);
	}
	return 0;
}
