// SPDX-License-Identifier: MIT
/* For the benchmark: print the worst error, in ns, of ten seconds of simulated jobs. */
#include "sim.h"

int main(void)
{
	struct reader reader;

	driver_load("stagetrace_sim", "drift_ppm=200 batch_ms=100");
	reader = reader_start(LARGE_RINGS);
	reader_run_ms(&reader, 10000);
	reader_stop(&reader);
	MUST(reader_delivered(&reader) == sim_emitted(3) && reader.count);
	printf("%lld\n", (long long)sim_worst_error(&reader));
	reader_close(&reader);
	return 0;
}
