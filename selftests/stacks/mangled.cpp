// SPDX-License-Identifier: MIT
/* A C++ library that starts a thread of its own, which takes its work without ever sleeping. */
#include <atomic>
#include <sched.h>
#include <thread>
#include <time.h>

#include "stagetrace.h"

extern "C" void model_run();

#ifdef LIBRARY
namespace vision
{
template <typename T> struct Model {
	static __attribute__((noinline)) void convolve(T rounds)
	{
		for (volatile T i = 0; i < rounds; i = i + 1)
			;
	}
};
} // namespace vision

static std::atomic<bool> has_job;

static void worker_run()
{
	for (;; sched_yield()) {
		if (!has_job)
			continue;
		vision::Model<long>::convolve(10000000);
		has_job = false;
	}
}

static const bool started = (std::thread(worker_run).detach(), true);

void model_run()
{
	const timespec moment = { 0, 2000000 };

	for (has_job = true; has_job;)
		nanosleep(&moment, nullptr);
}
#else
int main()
{
	stagetrace_stage_t stage = stagetrace_stage("shop", "infer", "PROCESS", 0);
	stagetrace_stream_t door = stagetrace_stream_open("door");

	for (int frame = 0; clock() < CLOCKS_PER_SEC / 3 || frame < 10; frame++) {
		stagetrace_begin(stage, door, frame);
		model_run();
		stagetrace_end(stage, door, frame);
	}
	/* A recorder that is held up finds the names only while the process is there. */
	std::this_thread::sleep_for(std::chrono::seconds(1));
}
#endif
