// SPDX-License-Identifier: MIT
#include "model/cause.h"

const struct cause_words cause_words[CAUSE_COUNT] = {
	[CAUSE_UNKNOWN] = { "unknown", "lost for no known reason" },
	[CAUSE_OVERFLOW] = { "overflow", "dropped by a full queue" },
	[CAUSE_SOCKET] = { "socket", "discarded by our own socket's full buffer" },
	[CAUSE_LATE] = { "late", "dropped for being late" },
	[CAUSE_NETWORK] = { "network", "lost on the network" },
	[CAUSE_DAMAGED] = { "damaged", "dropped as damaged" },
	[CAUSE_KEYFRAME] = { "keyframe", "of no use before a key frame" },
	[CAUSE_RATE] = { "rate", "skipped on purpose to lower the rate" },
	[CAUSE_PROGRAM] = { "program", "discarded or never taken by the program" },
};
