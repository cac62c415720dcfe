// SPDX-License-Identifier: MIT
#include "interpret/ffmpeg/lineage.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"

void lineage_add(struct lineage *lineage, const struct ffmpeg_call *call, struct origin origin)
{
	size_t at = lineage->count++ % LINEAGE_LENGTH;

	lineage->recent[at].data = call->data;
	lineage->recent[at].time = call->end;
	lineage->recent[at].best_effort = call->best_effort;
	lineage->recent[at].origin = origin;
}

/* A buffer that came out after the call began, or with another stamp, only shares the memory. */
const struct origin *lineage_next(const struct lineage *lineage, const struct ffmpeg_call *call,
				  size_t *back)
{
	while (call->data && ++*back <= MIN(lineage->count, LINEAGE_LENGTH)) {
		size_t at = (lineage->count - *back) % LINEAGE_LENGTH;

		if (lineage->recent[at].data == call->data &&
		    lineage->recent[at].best_effort == call->best_effort &&
		    lineage->recent[at].time <= call->begin)
			return &lineage->recent[at].origin;
	}
	return NULL;
}

const struct origin *lineage_find(const struct lineage *lineage, const struct ffmpeg_call *call)
{
	size_t back = 0;

	return lineage_next(lineage, call, &back);
}

static bool station_has_twin(const struct station *station, const struct lineage *lineage)
{
	for (const struct station *other = lineage->stations; other; other = other->next)
		if (other->stream == station->stream && other->number == station->number &&
		    !strcmp(other->job, station->job))
			return true;
	return false;
}

static void station_open(struct station *station, struct lineage *lineage, uint8_t media,
			 const struct origin *origin)
{
	struct outlet *outlet = lineage->shared->outlet;
	bool audio = media == FFMPEG_AUDIO;
	char module[64];
	int length;

	station->stream = origin ? origin->stream :
				   outlet_stream(outlet, "%s%u", audio ? "audio" : "video",
						 lineage->shared->unnamed[audio]++);
	while (station_has_twin(station, lineage))
		station->number++;

	length = snprintf(module, sizeof(module), "%s%s", audio ? "audio " : "", station->job);
	if (station->number > 1)
		snprintf(module + length, sizeof(module) - length, " %u", station->number);
	station->stage =
		outlet_stage(outlet, "ffmpeg", module, "PROCESS", STAGE_OWN_TIME | STAGE_TRACKED);
	if (origin)
		outlet_edge(outlet, origin->stage, station->stage);
}

struct station *station_get(struct lineage *lineage, const void *owner, const char *job,
			    uint8_t media, const struct origin *origin)
{
	struct station *station;

	for (station = lineage->stations; station; station = station->next)
		if (station->owner == owner &&
		    (origin ? station->stream == origin->stream : station->unnamed))
			return station;
	station = malloc(sizeof(*station));
	if (!station) {
		lineage->shared->outlet->error = -ENOMEM;
		return NULL;
	}
	*station = (struct station){ lineage->stations, owner, job, !origin, .number = 1 };
	station_open(station, lineage, media, origin);
	lineage->stations = station;
	return station;
}

void stations_close(struct lineage *lineage, const void *owner)
{
	for (struct station **link = &lineage->stations, *station; (station = *link);) {
		if (station->owner == owner) {
			*link = station->next;
			free(station);
		} else {
			link = &station->next;
		}
	}
}

void station_drop(struct station *station, struct lineage *lineage, uint64_t count,
		  const struct ffmpeg_call *call)
{
	station->drops += count;
	while (count--)
		station_emit(station, lineage,
			     (struct event){ .time = call->end,
					     .key = lineage->spare_key++,
					     .thread = call->thread,
					     .kind = EVENT_DROP });
}

void station_emit(const struct station *station, const struct lineage *lineage, struct event event)
{
	event.stage = station->stage;
	event.stream = station->stream;
	event.opening = lineage->opening;
	outlet_add(lineage->shared->outlet, event);
}
