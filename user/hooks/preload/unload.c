// SPDX-License-Identifier: MIT
/*
 * The hooks remember which copy of a library each caller gets. When a file is unloaded, the next
 * one is often put at the same address, and may link another copy.
 */
#include <errno.h>
#include <link.h>

#include "hooks/preload/ffmpeg_library.h"
#include "hooks/preload/hook.h"
#include "hooks/preload/runtimes/definitions.h"

static int unloads_read(struct dl_phdr_info *info, size_t size, void *unloads)
{
	*(unsigned long long *)unloads = info->dlpi_subs;
	return 1;
}

LIBC_HOOK(int, dlclose, void *handle)
{
	unsigned long long before = 0, after = 0;
	int result, saved_errno;

	dl_iterate_phdr(unloads_read, &before);
	result = NEXT(dlclose)(handle);
	saved_errno = errno;
	dl_iterate_phdr(unloads_read, &after);
	if (after != before) {
		ffmpeg_library_forget_unloaded();
#if HAS_TRAMPOLINE
		definitions_forget_unloaded();
#endif
	}
	errno = saved_errno;
	return result;
}
