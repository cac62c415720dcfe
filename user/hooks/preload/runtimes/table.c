// SPDX-License-Identifier: MIT
/* Expands the rows of uapi/runtime_table.h into arrays. */
#include "hooks/preload/runtimes/entry_point.h"
#include "hooks/preload/runtimes/vendors.h"

#if HAS_TRAMPOLINE

#define RUNTIME(id, text, ...) { .name = text, __VA_ARGS__ },
#define ROW(id, text, part, ...) \
	{ .symbol = text, .runtime = RUNTIME_##id, .role = part, __VA_ARGS__ },

const struct runtime runtimes[RUNTIME_COUNT] = { RUNTIMES(RUNTIME) };
const struct entry_point entry_points[ENTRY_POINT_COUNT] = { ENTRY_POINTS(ROW)
								     SLOT_ENTRY_POINTS(ROW) };

#endif
