// SPDX-License-Identifier: MIT
#include "formats/json.h"
#include "formats/report/path_report.h"
#include "formats/report/path_rows.h"
#include "formats/report/stack_json.h"

void stage_label_json(struct printer *printer, const struct stage_label *label)
{
	json_string(item(printer, "pipeline_name"), label->pipeline);
	json_string(item(printer, "module_name"), label->module);
	json_string(item(printer, "process_name"), label->process);
}

static void print_ends(struct printer *printer, const struct stage_label *from,
		       const struct stage_label *to)
{
	enter(printer, "from", '{');
	stage_label_json(printer, from);
	leave(printer, '}');
	enter(printer, "to", '{');
	stage_label_json(printer, to);
	leave(printer, '}');
}

static void print_truth(struct printer *printer, const char *name, bool value)
{
	fputs(value ? "true" : "false", item(printer, name));
}

void path_json(struct printer *printer, const struct path_summary *path)
{
	char remark[PATH_REMARK_SIZE];

	enter(printer, NULL, '{');
	json_string(item(printer, "stream_name"), path->stream);
	print_ends(printer, &path->from, &path->to);
	figures_json(printer, &path->figures);
	print_truth(printer, "open_start", path->open_start);
	print_truth(printer, "open_end", path->open_end);
	print_truth(printer, "crosses_boards", path->crosses_boards);
	print_real(printer, "clock_error", path->clock_error);
	json_string(item(printer, "remark"), *path_remark(remark, path) ? remark : NULL);
	enter(printer, "parts", '[');
	for (size_t i = 0; i < path->part_count; i++) {
		enter(printer, NULL, '{');
		stage_label_json(printer, &path->parts[i].label);
		print_real(printer, "latency", path->parts[i].latency);
		leave(printer, '}');
	}
	leave(printer, ']');
	stack_json_path(printer, path);
	leave(printer, '}');
}

void paths_json(struct printer *printer, const struct summary *summary)
{
	enter(printer, "paths", '[');
	for (size_t i = 0; i < summary->path_count; i++)
		path_json(printer, &summary->paths[i]);
	leave(printer, ']');
	print_count(printer, "broken_links", summary->broken_links);
	enter(printer, "edges", '[');
	for (size_t i = 0; i < summary->edge_count; i++) {
		enter(printer, NULL, '{');
		print_ends(printer, &summary->edges[i].from, &summary->edges[i].to);
		print_truth(printer, "declared", summary->edges[i].declared);
		leave(printer, '}');
	}
	leave(printer, ']');
}
