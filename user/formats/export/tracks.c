// SPDX-License-Identifier: MIT
#include "formats/export/tracks.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "formats/json.h"
#include "formats/report/rows.h"

/*
 * Once all stages together have this many lanes, only a stage's first lane can still be added. This
 * bounds the memory.
 */
#define MAX_LANES 262144

static int track_init(struct track *track, uint32_t pid, uint32_t tid, const char *module,
		      const char *process, bool is_gauge)
{
	char label[2 * NAMES_MAX_LENGTH + 4];

	if (module && is_gauge)
		snprintf(label, sizeof(label), "%s (%s)", module, process);
	else
		rows_label(label, sizeof(label), module, process);
	track->pid = pid;
	track->tid = tid;
	track->label = strdup(label);
	track->quoted = json_quote(label);
	return track->label && track->quoted ? 0 : -ENOMEM;
}

int tracks_update(struct tracks *tracks)
{
	const struct names *names = tracks->names;

	if (array_reserve(tracks->stages, tracks->stage_capacity, names->stage_count) ||
	    array_reserve(tracks->streams, tracks->stream_capacity, names->stream_count) ||
	    (!tracks->tracer.pid &&
	     track_init(&tracks->tracer, TRACER_PID, TRACER_TID, NULL, "lost events", false)))
		return -ENOMEM;
	while (tracks->stage_count < names->stage_count) {
		size_t id = tracks->stage_count++;
		const struct stage_name *stage = &names->stages[id];
		int pipeline;

		/* Another producer's events are copied, and stay on their original tracks. */
		if (stage->flags & STAGE_NESTED)
			continue;
		pipeline = names_stream(&tracks->pipelines, stage->pipeline);
		if (pipeline < 0 || track_init(&tracks->stages[id], FIRST_PID + pipeline,
					       TRACER_TID + (id + 1) * TRACK_IDS, stage->module,
					       stage->process, stage->flags & STAGE_GAUGE))
			return -ENOMEM;
	}
	while (tracks->stream_count < names->stream_count) {
		size_t id = tracks->stream_count++;

		tracks->streams[id] = json_quote(names->streams[id]);
		if (!tracks->streams[id])
			return -ENOMEM;
	}
	return 0;
}

int tracks_place(struct tracks *tracks, struct track *track, int64_t begin, int64_t end)
{
	uint32_t before = track->lanes.count;
	/*
	 * Viewers read times as doubles. After months of uptime, their rounding could make adjacent
	 * slices overlap, so leave a gap that grows with the timestamp.
	 */
	int64_t slack = llabs(end) >> 50;
	int lane = track_packer_place(&track->lanes, begin, slack > 1 ? end + slack : end,
				      tracks->lane_count < MAX_LANES ? TRACK_MAX_LANES : 1);

	tracks->lane_count += track->lanes.count - before;
	return lane < 0 ? lane : (int)track->tid + lane;
}

static void print_process(FILE *out, uint32_t pid, const char *name)
{
	fprintf(out,
		",\n{" TRACK_METADATA ",\"name\":\"process_name\",\"pid\":%u,\"args\":{\"name\":",
		pid);
	json_string(out, name);
	fputs("}}", out);
}

static void print_thread(FILE *out, const struct track *track, uint32_t place, const char *label,
			 const char *suffix, uint32_t *order)
{
	static const char opening[] =
		",\n{" TRACK_METADATA ",\"name\":\"%s\",\"pid\":%u,\"tid\":%u,\"args\":";
	char name[2 * NAMES_MAX_LENGTH + 32];

	snprintf(name, sizeof(name), "%s%s", label, suffix);
	fprintf(out, opening, "thread_name", track->pid, track->tid + place);
	fputs("{\"name\":", out);
	json_string(out, name);
	fputs("}}", out);
	fprintf(out, opening, "thread_sort_index", track->pid, track->tid + place);
	fprintf(out, "{\"sort_index\":%u}}", ++*order);
}

static void print_lanes(FILE *out, const struct track *track, uint32_t *order)
{
	char suffix[16] = "";

	for (uint32_t lane = 0; lane < track->lanes.count; lane++) {
		print_thread(out, track, lane, track->label, suffix, order);
		snprintf(suffix, sizeof(suffix), " #%u", lane + 2);
	}
}

static void print_stage(FILE *out, const struct track *track, uint32_t *order)
{
	print_lanes(out, track, order);
	if (track->has_drops)
		print_thread(out, track, TRACK_DROPS, track->label, ": drops", order);
	if (track->has_notes)
		print_thread(out, track, TRACK_NOTES, track->label, ": notes", order);
}

static void print_processes(const struct tracks *tracks, FILE *out)
{
	bool printed[NAMES_MAX_STAGES] = { false };

	for (size_t id = 0; id < tracks->stage_count; id++) {
		const struct stage_name *stage = &tracks->names->stages[id];
		uint32_t pid = tracks->stages[id].pid;

		if (stage->flags & STAGE_NESTED || printed[pid - FIRST_PID])
			continue;
		printed[pid - FIRST_PID] = true;
		print_process(out, pid, stage->pipeline);
	}
}

void tracks_print(struct tracks *tracks, const struct summary *summary, FILE *out)
{
	uint32_t order = 0;

	print_lanes(out, &tracks->tracer, &order);
	if (tracks->tracer.has_notes)
		print_thread(out, &tracks->tracer, TRACK_NOTES, "streams", "", &order);
	print_processes(tracks, out);

	for (size_t i = 0; i < summary->pipeline_count; i++) {
		const struct pipeline_summary *pipeline = &summary->pipelines[i];

		for (size_t j = 0; j < pipeline->module_count; j++) {
			for (size_t k = 0; k < pipeline->modules[j].process_count; k++) {
				uint32_t id = pipeline->modules[j].processes[k].stage;

				print_stage(out, &tracks->stages[id], &order);
				tracks->stages[id].printed = true;
			}
		}
	}
	for (size_t id = 0; id < tracks->stage_count; id++)
		if (!tracks->stages[id].printed)
			print_stage(out, &tracks->stages[id], &order);
}

static void track_release(struct track *track)
{
	free(track->label);
	free(track->quoted);
	track_packer_release(&track->lanes);
}

void tracks_release(struct tracks *tracks)
{
	track_release(&tracks->tracer);
	for (size_t i = 0; i < tracks->stage_count; i++)
		track_release(&tracks->stages[i]);
	for (size_t i = 0; i < tracks->stream_count; i++)
		free(tracks->streams[i]);
	free(tracks->stages);
	free(tracks->streams);
	names_release(&tracks->pipelines);
}
