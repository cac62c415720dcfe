// SPDX-License-Identifier: MIT
/*
 * The folded format that flame graph tools read. Each line is one stack, with semicolons between
 * its functions, followed by its time in µs.
 */
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "formats/report/format.h"

#define MAX_PREFIX 3

/* What comes before each stack of one stage. It ends at the first NULL. */
struct prefix {
	const char *names[MAX_PREFIX + 1];
};

/* A semicolon in a name would be read as a separator, so it becomes a colon. */
static void name_print(FILE *out, const char *name)
{
	char copy[STACKS_MAX_TEXT + 1];

	*(char *)mempcpy(copy, name, strnlen(name, STACKS_MAX_TEXT)) = 0;
	for (char *at = copy; (at = strchr(at, ';')); at++)
		*at = ':';
	text_print(out, copy);
}

static void frame_print(FILE *out, const struct function_name *function)
{
	fputc(';', out);
	name_print(out, function->name);
	if (!function->line || !function->file)
		return;
	fputs(" (", out);
	name_print(out, function->file);
	fprintf(out, ":%u)", function->line);
}

static void tree_print(FILE *out, struct prefix prefix, const struct stack_summary *stacks)
{
	const struct call_node *path[STACKS_MAX_DEPTH];

	for (size_t i = 0; stacks && i < stacks->all.node_count; i++) {
		const struct call_node *node = &stacks->all.nodes[i];
		double us = round(call_time_sum(node->self) / NS_PER_US);

		path[node->depth] = node;
		if (us < 1)
			continue;
		for (const char *const *name = prefix.names; *name; name++) {
			fputs(name == prefix.names ? "" : ";", out);
			name_print(out, *name);
		}
		for (uint32_t depth = 0; depth <= node->depth; depth++)
			frame_print(out, &path[depth]->function);
		fprintf(out, " %.0f\n", us);
	}
}

/* The process's name is printed only if several processes of the module have stacks. */
static void module_print(FILE *out, const char *pipeline, const struct module_summary *module)
{
	size_t sampled = 0;

	tree_print(out, (struct prefix){ { pipeline, module->name } }, module->calls);
	for (size_t i = 0; i < module->process_count; i++)
		sampled += !!module->processes[i].stacks;
	for (size_t i = 0; i < module->process_count; i++)
		tree_print(out,
			   (struct prefix){ { pipeline, module->name,
					      sampled > 1 ? module->processes[i].name : NULL } },
			   module->processes[i].stacks);
}

int report_folded(FILE *out, const struct report *report)
{
	const struct summary *summary = report->summary;

	for (size_t i = 0; i < summary->pipeline_count; i++) {
		const struct pipeline_summary *pipeline = &summary->pipelines[i];

		for (size_t j = 0; j < pipeline->module_count; j++)
			module_print(out, pipeline->name, &pipeline->modules[j]);
		tree_print(out, (struct prefix){ { pipeline->name, "(no module)" } },
			   pipeline->between_stages);
	}
	tree_print(out, (struct prefix){ { "(no pipeline)", "(no module)" } },
		   summary->outside_stages);
	return 0;
}
