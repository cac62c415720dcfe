// SPDX-License-Identifier: MIT
#include "formats/report/stack_json.h"

#include "formats/json.h"
#include "formats/report/path_report.h"

/* Each time is divided by @unit. */
static void functions_print(struct printer *printer, const struct call_tree *tree, double unit)
{
	enter(printer, "functions", '[');
	for (size_t i = 0; i < tree->function_count; i++) {
		const struct function_time *entry = &tree->functions[i];

		enter(printer, NULL, '{');
		json_string(item(printer, "function_name"), entry->function.name);
		json_string(item(printer, "file"), entry->function.file);
		if (entry->function.line)
			print_count(printer, "line", entry->function.line);
		print_real(printer, "running", entry->self.running / unit);
		print_real(printer, "waiting", entry->self.waiting / unit);
		leave(printer, '}');
	}
	leave(printer, ']');
}

static void group_print(struct printer *printer, const char *name, const struct frame_group *group)
{
	if (!group->frames) {
		fputs("null", item(printer, name));
		return;
	}
	enter(printer, name, '{');
	print_real(printer, "frames", group->frames);
	print_real(printer, "latency", group->latency / NS_PER_MS);
	functions_print(printer, &group->tree, NS_PER_MS);
	leave(printer, '}');
}

void stack_json_functions(struct printer *printer, const struct stack_summary *stacks)
{
	const struct call_tree *tree = stacks ? &stacks->all : &(struct call_tree){ 0 };

	functions_print(printer, tree, call_time_sum(tree->total));
}

void stack_json_stage(struct printer *printer, const struct stack_summary *stacks)
{
	stack_json_functions(printer, stacks);
	if (!stacks) {
		fputs("null", item(printer, "stacks"));
		return;
	}
	enter(printer, "stacks", '{');
	print_count(printer, "samples", stacks->samples);
	print_real(printer, "running", stacks->all.total.running / NS_PER_MS);
	print_real(printer, "waiting", stacks->all.total.waiting / NS_PER_MS);
	print_real(printer, "not_unwound",
		   stacks->all.not_unwound / call_time_sum(stacks->all.total));
	group_print(printer, "slowest_frames", &stacks->slowest);
	group_print(printer, "usual_frames", &stacks->usual);
	leave(printer, '}');
}

void stack_json_path(struct printer *printer, const struct path_summary *path)
{
	const struct slowest_part *part = &path->slowest_part;

	if (!path->stacks)
		return;
	stack_json_stage(printer, path->stacks);
	if (!part->stage.module) {
		fputs("null", item(printer, "slowest_part"));
		return;
	}
	enter(printer, "slowest_part", '{');
	stage_label_json(printer, &part->stage);
	fputs(part->is_before ? "true" : "false", item(printer, "before"));
	print_real(printer, "extra_latency", part->extra / NS_PER_MS);
	leave(printer, '}');
}

void stack_json_growth(struct printer *printer, const struct spot_growth *growth)
{
	if (!growth->spot.function.name) {
		fputs("null", item(printer, "grown_function"));
		return;
	}
	enter(printer, "grown_function", '{');
	json_string(item(printer, "function_name"), growth->spot.function.name);
	json_string(item(printer, "file"), growth->spot.function.file);
	json_string(item(printer, "caller"), growth->spot.other.name);
	print_real(printer, "before", growth->before / NS_PER_MS);
	print_real(printer, "after", growth->after / NS_PER_MS);
	leave(printer, '}');
}
