/* SPDX-License-Identifier: MIT */
/* Finds the pictures that a graph gave out and the program kept from the encoder, as -r does. */
#ifndef INTERPRET_FFMPEG_SUPPLY_H
#define INTERPRET_FFMPEG_SUPPLY_H

#include "interpret/ffmpeg/lineage.h"

#define SUPPLY_MAX_GIVERS 16

/* The outputs of graphs that an encoder's last frame may have come from. */
struct supply {
	size_t count;
	struct supply_giver {
		uint32_t id;
		uint32_t stream;
		uint64_t ordinal, drops; /* the highest that the encoder has had */
	} givers[SUPPLY_MAX_GIVERS];
};

/* What is certainly missing between an encoder's last frame and its next. */
struct shortfall {
	uint64_t skipped; /* by the program */
	uint64_t total; /* with those that the stages before have dropped */
};

struct shortfall supply_take(struct supply *supply, const struct lineage *lineage,
			     const struct ffmpeg_call *call);

#endif
