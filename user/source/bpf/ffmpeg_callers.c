// SPDX-License-Identifier: MIT
#include "source/bpf/ffmpeg_callers.h"

#include "source/elf/mapping.h"

#define MAX_CALLERS 4096

/* The kinds of caller. Only the addresses of these matter, which are stored in the cache. */
static char program, library, either;

static char *caller_find(pid_t pid, uint64_t address)
{
	struct mapping mapping;

	/* Old calls such as avcodec_decode_video2() make the new ones on the program's behalf. */
	if (mapping_at(pid, address, &mapping) ||
	    mapping_name_fits(mapping.name, "libavcodec*.so*"))
		return &either;
	if (mapping_name_fits(mapping.name, "libavformat*.so*") ||
	    mapping_name_fits(mapping.name, "libavfilter*.so*") ||
	    mapping_name_fits(mapping.name, "libavdevice*.so*"))
		return &library;
	return &program;
}

bool ffmpeg_call_is_internal(struct table *callers, pid_t pid, bool built_in,
			     const struct ffmpeg_stamp *call)
{
	char *caller = built_in ? &either : table_get(callers, call->caller);

	if (!caller) {
		if (callers->count == MAX_CALLERS)
			table_release(callers);
		caller = caller_find(pid, call->caller);
		table_put(callers, call->caller, caller);
	}
	return caller == &either ? call->nested : caller == &library;
}
