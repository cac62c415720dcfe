// SPDX-License-Identifier: MIT
/* What follows --probe, one to a line. */
#include "fuzz/target.h"
#include "model/names.h"
#include "interpret/probe/spec.h"
#include "interpret/probe/spec_parser.h"

static void check_value(const struct probe_value *value)
{
	require(value->argument <= PROBE_MAX_ARGUMENT && value->depth <= PROBE_MAX_DEPTH);
	require(value->size <= 8 && !(value->size & (value->size - 1)));
}

static void check_spec(const struct probe_spec *spec)
{
	require(*spec->module && strlen(spec->module) <= NAMES_MAX_LENGTH);
	require((*spec->pipeline || spec->is_python) && strlen(spec->pipeline) <= NAMES_MAX_LENGTH);
	require(spec->point_count == 2 || (spec->point_count == 1 && !spec->points[0].provider));
	for (unsigned int i = 0; i < spec->point_count; i++) {
		const struct probe_point *point = &spec->points[i];

		require((!point->file || *point->file) && *point->name &&
			(!point->provider || *point->provider));
		check_value(&point->frame);
		check_value(&point->stream);
	}
	require(!spec->points[0].frame.source == !spec->points[1].frame.source);
	require(!spec->points[0].stream.source == !spec->points[1].stream.source);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor in = { data, data + size, false };
	struct probe_list *list = calloc(1, sizeof(*list));

	while (cursor_left(&in)) {
		unsigned int before = list->count, kernel_before = list->kernel_count;
		unsigned int python_before = list->python_count;
		char *line = take_line(&in);
		struct error error = { "" };
		bool taken = succeeded(probe_list_parse(list, line, &error), &error);

		free(line);
		require(list->count + list->kernel_count + list->python_count ==
			before + kernel_before + python_before + taken);
		if (list->python_count > python_before)
			check_spec(&list->python_specs[python_before]);
		else if (taken)
			check_spec(list->count > before ? &list->specs[before] :
							  &list->kernel_specs[kernel_before]);
	}
	probe_list_release(list);
	free(list);
	return 0;
}
