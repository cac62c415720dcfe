/* SPDX-License-Identifier: MIT */
/* What the command and the preloaded library agree on about a program's environment. */
#ifndef UAPI_PRELOAD_H
#define UAPI_PRELOAD_H

/* Part of the library's file name, and of that of any link to it. */
#define PRELOAD_NAME "stagetrace-preload"

/* The loader splits LD_PRELOAD at these characters, and there is no way to escape them. */
#define PRELOAD_SEPARATORS ": "

/* Without this, a program that was built with ASan refuses to start after any other library. */
#define PRELOAD_ASAN_OPTION "verify_asan_link_order=0"

#endif
