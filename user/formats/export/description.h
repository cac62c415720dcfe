/* SPDX-License-Identifier: MIT */
/*
 * Writes the metadata events that describe an export's stages, edges and recording. Viewers ignore
 * them, but our importer needs them to rebuild the trace.
 */
#ifndef FORMATS_EXPORT_DESCRIPTION_H
#define FORMATS_EXPORT_DESCRIPTION_H

#include "formats/export/tracks.h"
#include "model/trace.h"
#include "profile/profile.h"

/* Describe the stage @id. Both functions here write a comma before each event. */
void description_stage(FILE *out, const struct tracks *tracks, uint32_t id);

/* Describe the edges, the stages' final flags, and the recording, of which @extent was exported. */
void description_finish(FILE *out, const struct tracks *tracks, const struct trace_info *info,
			struct window extent);

/* Name one of several recordings in the export, if @extent has any of it. */
void description_piece(FILE *out, struct trace_piece piece, struct window extent);

#endif
