// SPDX-License-Identifier: MIT
#include "formats/export/description.h"

#include <inttypes.h>

#include "formats/json.h"

/* Begin a metadata event. The caller adds the members of its "args", and closes both objects. */
static void print_opening(FILE *out, const char *name, uint32_t pid, uint32_t tid)
{
	fprintf(out,
		",\n{" TRACK_METADATA
		",\"name\":\"stagetrace_%s\",\"pid\":%u,\"tid\":%u,\"args\":{",
		name, pid, tid);
}

static void print_text(FILE *out, const char *member, const char *text)
{
	fprintf(out, ",\"%s\":", member);
	json_string(out, text);
}

void description_stage(FILE *out, const struct tracks *tracks, uint32_t id)
{
	const struct stage_name *stage = &tracks->names->stages[id];

	if (stage->flags & STAGE_NESTED)
		return;
	print_opening(out, "stage", tracks->stages[id].pid, tracks->stages[id].tid);
	fprintf(out, "\"flags\":%u,\"domain\":%u,\"origin\":%u", stage->flags, stage->domain,
		stage->origin);
	print_text(out, "pipeline", stage->pipeline);
	print_text(out, "module", stage->module);
	print_text(out, "process", stage->process);
	if (stage->factory)
		print_text(out, "factory", stage->factory);
	if (stage->bin)
		print_text(out, "bin", stage->bin);
	fputs("}}", out);
}

static void print_recording(FILE *out, const struct trace_info *info, struct window extent)
{
	const struct trace_damage *damage = &info->damage;

	print_opening(out, "recording", TRACER_PID, TRACER_TID);
	fprintf(out,
		"\"from\":\"%" PRId64 "\",\"to\":\"%" PRId64 "\",\"wall\":\"%" PRId64
		"\",\"finished\":%s,\"damaged_places\":%" PRIu64 ",\"damaged_bytes\":%" PRIu64
		",\"damaged_offset\":%" PRIu64 ",\"uncounted\":%d",
		extent.from, extent.to,
		info->start.wall ? info->start.wall + (extent.from - info->start.monotonic) : 0,
		info->unfinished ? "false" : "true", damage->places, damage->bytes,
		damage->first_offset, damage->uncounted);
	fprintf(out, ",\"recording\":%" PRIu32, info->first.recording);
	if (info->millicores)
		fprintf(out, ",\"millicores\":%" PRIu32, info->millicores);
	print_text(out, "boot_id", info->boot_id);
	print_text(out, "host", info->host);
	print_text(out, "command", info->command);
	print_text(out, "options", info->options);
	print_text(out, "trigger", info->trigger);
	if (*info->unfound)
		print_text(out, "unfound", info->unfound);
	fputs("}}", out);
}

void description_finish(FILE *out, const struct tracks *tracks, const struct trace_info *info,
			struct window extent)
{
	const struct names *names = tracks->names;

	for (size_t id = 0; names->revision && id < names->stage_count; id++)
		description_stage(out, tracks, id);
	for (const struct stage_edge *edge = names->edges;
	     edge && edge < names->edges + names->edge_count; edge++) {
		print_opening(out, "edge", TRACER_PID, TRACER_TID);
		fprintf(out, "\"from\":%u,\"to\":%u}}", tracks->stages[edge->from].tid,
			tracks->stages[edge->to].tid);
	}
	for (size_t origin = 0; origin < ARRAY_SIZE(info->clock_errors); origin++) {
		if (!info->clock_errors[origin])
			continue;
		print_opening(out, "clock", TRACER_PID, TRACER_TID);
		fprintf(out, "\"origin\":%zu,\"value\":\"%" PRId64 "\"}}", origin,
			info->clock_errors[origin]);
	}
	print_recording(out, info, extent);
}

void description_piece(FILE *out, struct trace_piece piece, struct window extent)
{
	int64_t from = MAX(piece.from, time_shift(extent.from, -piece.shift));
	int64_t to = MIN(piece.to, time_shift(extent.to, -piece.shift));

	if (from >= to)
		return;
	print_opening(out, "piece", TRACER_PID, TRACER_TID);
	fprintf(out,
		"\"from\":\"%" PRId64 "\",\"to\":\"%" PRId64 "\",\"value\":\"%" PRId64
		"\",\"recording\":%" PRIu32,
		from, to, piece.shift, piece.recording);
	print_text(out, "boot_id", piece.boot_id);
	fputs("}}", out);
}
