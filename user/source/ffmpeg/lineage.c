// SPDX-License-Identifier: MIT
#include "source/ffmpeg/lineage.h"

#include <stdio.h>
#include <string.h>

#include "base/util.h"

void lineage_add(struct lineage *lineage, const struct ffmpeg_call *call, struct origin origin)
{
	size_t at = lineage->count++ % LINEAGE_LENGTH;

	lineage->recent[at].data = call->data;
	lineage->recent[at].time = call->end;
	lineage->recent[at].origin = origin;
}

/* A buffer that came out after the call began is a later use of the same memory. */
const struct origin *lineage_find(const struct lineage *lineage, const struct ffmpeg_call *call)
{
	for (size_t back = 1; call->data && back <= MIN(lineage->count, LINEAGE_LENGTH); back++) {
		size_t at = (lineage->count - back) % LINEAGE_LENGTH;

		if (lineage->recent[at].data == call->data &&
		    lineage->recent[at].time <= call->begin)
			return &lineage->recent[at].origin;
	}
	return NULL;
}

static bool station_has_twin(const struct station *station, const struct lineage *lineage)
{
	for (const struct station *other = lineage->stations; other; other = other->next)
		if (other->stream == station->stream && other->number == station->number &&
		    !strcmp(other->job, station->job))
			return true;
	return false;
}

void station_open(struct station *station, struct lineage *lineage, const char *job, uint8_t media,
		  const struct origin *origin)
{
	struct outlet *outlet = lineage->shared->outlet;
	bool audio = media == FFMPEG_AUDIO;
	char module[64];
	int length;

	*station = (struct station){ .next = lineage->stations, .job = job, .number = 1 };
	station->stream = origin ? origin->stream :
				   outlet_stream(outlet, "%s%u", audio ? "audio" : "video",
						 lineage->shared->unnamed[audio]++);
	while (station_has_twin(station, lineage))
		station->number++;
	lineage->stations = station;

	length = snprintf(module, sizeof(module), "%s%s", audio ? "audio " : "", job);
	if (station->number > 1)
		snprintf(module + length, sizeof(module) - length, " %u", station->number);
	station->stage =
		outlet_stage(outlet, "ffmpeg", module, "PROCESS", STAGE_OWN_TIME | STAGE_TRACKED);
	if (origin)
		outlet_edge(outlet, origin->stage, station->stage);
}

void station_close(struct station *station, struct lineage *lineage)
{
	struct station **link = &lineage->stations;

	while (*link && *link != station)
		link = &(*link)->next;
	if (*link)
		*link = station->next;
}

void station_emit(const struct station *station, const struct lineage *lineage, struct event event)
{
	event.stage = station->stage;
	event.stream = station->stream;
	event.opening = lineage->opening;
	outlet_add(lineage->shared->outlet, event);
}
