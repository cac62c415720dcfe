// SPDX-License-Identifier: MIT
#include "source/memory/python_probes.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "uapi/python_probe.h"

static const char *const states[] = { PYTHON_PROBE_STATES };

static const char *argument_text(const struct probe_value *value, char text[static 12])
{
	snprintf(text, 12, "%u", value->argument);
	return value->source ? text : "";
}

/*
 * The variable after the last probe's is unset, since a recorder that launched this one may have
 * left it.
 */
int python_probes_export(const struct probe_list *list, struct error *error)
{
	char name[sizeof(PYTHON_PROBE_VARIABLE) + 12], stream[12], frame[12], *value;

	for (unsigned int i = 0;; i++) {
		const struct probe_spec *spec = &list->python_specs[i];
		bool failed;

		snprintf(name, sizeof(name), PYTHON_PROBE_VARIABLE "%u", i);
		if (i == list->python_count)
			return unsetenv(name);
		if (asprintf(&value, "%s,%s,%s,%s,%s,%s", spec->points[0].file,
			     spec->points[0].name, argument_text(&spec->points[0].stream, stream),
			     argument_text(&spec->points[0].frame, frame), spec->pipeline,
			     spec->module) < 0)
			return error_no_memory(error);
		failed = setenv(name, value, 1);
		free(value);
		if (failed)
			return error_no_memory(error);
	}
}

static void stage_read(struct python_probes *probes, const struct region_stage *shared)
{
	struct region_stage stage = *shared;
	unsigned long number;
	char *state;

	stage.module[REGION_NAME_SIZE - 1] = stage.process[REGION_NAME_SIZE - 1] = '\0';
	number = strtoul(stage.module, &state, 10);
	if (memcmp(stage.pipeline, PYTHON_PROBE_PIPELINE, sizeof(PYTHON_PROBE_PIPELINE)) != 0 ||
	    number >= ARRAY_SIZE(probes->probes) || *state++ != ' ')
		return;
	for (unsigned int i = 0; i < ARRAY_SIZE(states); i++) {
		struct python_probe *probe = &probes->probes[number];

		if (i + 1 >= probe->state && !strcmp(state, states[i])) {
			probe->state = i + 1;
			memcpy(probe->reason, stage.process, sizeof(probe->reason));
		}
	}
}

void python_probes_read(struct python_probes *probes, const struct region *region, uint32_t *seen)
{
	uint32_t count = load_relaxed(&region->stage_count);

	while (*seen < MIN(count, REGION_STAGES - 1) &&
	       load_acquire(&region->stages[*seen + 1].ready))
		stage_read(probes, &region->stages[++*seen]);
}

void python_probes_report_missing(const struct python_probes *probes, const struct probe_list *list,
				  note_handler *note)
{
	for (unsigned int i = 0; i < list->python_count; i++) {
		const struct python_probe *probe = &probes->probes[i];
		const struct probe_spec *spec = &list->python_specs[i];
		struct error line;

		if (probe->state == ARRAY_SIZE(states))
			continue;
		if (probe->state)
			error_set(&line, 0, "the probe '%s' timed nothing: %s", spec->module,
				  probe->reason);
		else
			error_set(
				&line, 0,
				"the probe '%s' timed nothing: no module %s was imported by a CPython 3.8 or later that ran without -E, -I or -S",
				spec->module, spec->points[0].file);
		note(line.text);
	}
}
