// SPDX-License-Identifier: MIT
/*
 * emit_lttng: the ns that an LTTng-UST tracepoint takes.
 * emit_lttng RATE SECONDS: the events of steady.h.
 * Fails where LTTng-UST is not installed.
 */
#if __has_include(<lttng/tracepoint.h>)
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "emit_tracepoint.h"

#include "emit.h"
#include "steady.h"

static void burst(void)
{
	for (int64_t i = 0; i < BURST_EVENTS; i++)
		lttng_ust_tracepoint(bench, event, i & 1, 1, i / 2);
}

static void pass(int stage, int stream, int64_t pts)
{
	lttng_ust_tracepoint(bench, event, 2 * stage, stream, pts);
	lttng_ust_tracepoint(bench, event, 2 * stage + 1, stream, pts);
}

int main(int argc, char **argv)
{
	if (argc == 3)
		return steady_run(argv + 1, pass);
	bursts_time(burst);
	return 0;
}
#else
int main(void)
{
	return 1;
}
#endif
