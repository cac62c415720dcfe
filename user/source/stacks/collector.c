// SPDX-License-Identifier: MIT
/*
 * @lock guards the members that follow it, and every call of the CPU sampler except its wait. It is
 * never held while a traced process's memory is read, since that can hang. The other members belong
 * to the collector's thread. If that thread is stuck when the collector is freed, the thread frees
 * the collector when it comes back.
 */
#include "source/stacks/collector.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/helper_thread.h"
#include "base/util.h"
#include "model/clock.h"
#include "source/stacks/thread_watch.h"

/*
 * Looks get rarer when they would take more than these parts of a core: one for waking up and for
 * the threads that have frames, and one for the others. Both grow with a rate above the default.
 */
#define LOOK_COST_DIVISOR 400
#define FRAMELESS_COST_DIVISOR 1200
#define DEFAULT_PERIOD (5 * NS_PER_MS)
#define COST_MEAN_LOOKS 32
#define LONGEST_LOOK_PERIOD (250 * NS_PER_MS)
/* When every thread has been running or idle for QUIET_TIME, looks get QUIET_FACTOR times rarer. */
#define QUIET_TIME (500 * NS_PER_MS)
#define QUIET_FACTOR 8
/*
 * The smallest ring that an unprivileged user gets fills in twice DRAIN_PERIOD at the default rate.
 * A larger ring is drained less often, when a quarter of it may be full. The end of a recording
 * waits for the sleep to end, so that has a limit.
 */
#define DRAIN_PERIOD (40 * NS_PER_MS)
#define LONGEST_SLEEP (80 * NS_PER_MS)
/* At a higher rate than this, each sample is fetched at once. */
#define EAGER_PERIOD (4 * NS_PER_MS)
#define STOP_TIMEOUT_S 1
#define THREAD_NICENESS (-10)
#define THREAD_SLICE (100 * NS_PER_US)

/* A moving mean of the CPU time that one kind of look takes. */
struct look_cost {
	int64_t mean, count;
};

struct collector {
	struct cpu_sampler *sampler;
	int64_t period;
	pthread_t thread;
	bool has_thread;

	pthread_mutex_t lock;
	struct captures captures;
	struct collected_process wanted[COLLECTOR_MAX_PROCESSES];
	size_t wanted_count;
	struct table wanted_frameless;
	bool has_changes, is_stopping, is_abandoned, has_ended;

	struct table watches; /* by pid */
	struct table frameless;
	bool needs_fresh_samples; /* some process has Python or deep stacks */
	/*
	 * Time is cut into slots. Each gets one look, at a random moment, to avoid any frame rate.
	 */
	int64_t slot_start, slot_length, look_at;
	int64_t active_at;
	struct look_cost cost, frameless_cost;
	int64_t frameless_weight; /* of the looks since the last at the frameless threads */
	uint64_t random;
};

/* The first version of the kernel's struct sched_attr, which older C libraries do not declare. */
struct scheduling {
	uint32_t size, policy;
	uint64_t flags;
	int32_t niceness;
	uint32_t priority;
	uint64_t runtime, deadline, period;
};

/*
 * If this thread has to wait for a CPU, it tends to get one just when a thread of the program goes
 * to sleep, and so finds too many asleep. A higher priority avoids that. So does a short time
 * slice, from Linux 6.12, and that needs no privilege.
 */
static void thread_raise_priority(void)
{
	struct scheduling scheduling = { .size = sizeof(scheduling),
					 .policy = SCHED_OTHER,
					 .niceness = THREAD_NICENESS,
					 .runtime = THREAD_SLICE };

	if (sched_getscheduler(0) > SCHED_OTHER || !syscall(SYS_sched_setattr, 0, &scheduling, 0))
		return;
	scheduling.niceness = getpriority(PRIO_PROCESS, 0);
	syscall(SYS_sched_setattr, 0, &scheduling, 0);
}

static void watches_release(struct table *watches)
{
	struct thread_watch *watch;

	table_for_each(watches, watch)
		thread_watch_release(watch);
	table_free_all(watches);
}

static void collector_follow_processes(struct collector *collector)
{
	struct table before = collector->watches;

	table_release(&collector->frameless);
	collector->frameless = collector->wanted_frameless;
	collector->watches = collector->wanted_frameless = (struct table){ 0 };
	collector->has_changes = collector->needs_fresh_samples = false;
	for (size_t i = 0; i < collector->wanted_count; i++) {
		const struct collected_process *process = &collector->wanted[i];
		struct thread_watch *watch =
			table_remove(&before, process->pid) ?: calloc(1, sizeof(*watch));

		if (!watch)
			continue;
		watch->pid = process->pid;
		watch->is_unsampled = process->is_unsampled;
		thread_watch_set_python(watch, process->python);
		thread_watch_set_stack_size(watch, process->stack_size);
		collector->needs_fresh_samples |= process->python.layout || process->runs_deep;
		if (table_put(&collector->watches, process->pid, watch)) {
			thread_watch_release(watch);
			free(watch);
		}
	}
	watches_release(&before);
}

static void collector_complete_samples(struct collector *collector, struct captures *captures)
{
	struct capture *capture;

	list_for_each(&captures->list, capture, link) {
		struct thread_watch *watch = table_get(&collector->watches, capture->pid);

		if (watch && capture->kind == CAPTURE_RUNNING)
			thread_watch_complete(watch, capture, captures);
	}
}

/* The first looks open files and so cost more than the rest, which is why they count for less. */
static void look_cost_add(struct look_cost *cost, int64_t cpu)
{
	cost->count = MIN(cost->count + 1, COST_MEAN_LOOKS);
	cost->mean += (cpu - cost->mean) / MAX(cost->count, COST_MEAN_LOOKS / 4);
}

/* The time between looks at which they take one part in @divisor of a core. */
static int64_t collector_affordable_period(const struct collector *collector,
					   const struct look_cost *cost, int64_t divisor)
{
	return MIN(cost->mean * divisor * MIN(collector->period, DEFAULT_PERIOD) / DEFAULT_PERIOD,
		   LONGEST_LOOK_PERIOD);
}

static void collector_plan(struct collector *collector, int64_t start)
{
	collector->slot_start = start;
	collector->slot_length =
		MAX(collector_affordable_period(collector, &collector->cost, LOOK_COST_DIVISOR) +
			    collector->period / 2,
		    collector->period);
	if (start - collector->active_at > QUIET_TIME)
		collector->slot_length =
			MAX(collector->slot_length,
			    MIN(QUIET_FACTOR * collector->period, LONGEST_LOOK_PERIOD));
	/* Equal weights take less room in the dump. */
	collector->slot_length -= collector->slot_length % collector->period;
	collector->random = hash_mix(collector->random, 0);
	collector->look_at = start + (int64_t)(collector->random % collector->slot_length);
}

/* Gives the CPU time that it took. */
static int64_t collector_look_at(struct collector *collector, int64_t weight, bool of_frameless,
				 struct captures *captures)
{
	const struct look look = { weight, !collector->sampler || !collector->sampler->sees_kernel,
				   &collector->frameless, of_frameless };
	int64_t before = clock_thread_cpu();
	struct thread_watch *watch;

	table_for_each(&collector->watches, watch)
		if (thread_watch_look(watch, &look, captures))
			collector->active_at = collector->look_at;
	return clock_thread_cpu() - before;
}

/* A look that comes late stands for the slots that it has missed too. */
static void collector_look(struct collector *collector, int64_t wake_cost,
			   struct captures *captures)
{
	int64_t slots = (clock_now() - collector->look_at) / collector->slot_length + 1;
	int64_t length = slots * collector->slot_length;
	int64_t weight = MIN(length, MAX(LONGEST_LOOK_PERIOD, collector->slot_length));

	look_cost_add(&collector->cost,
		      wake_cost + collector_look_at(collector, weight, false, captures));
	collector->frameless_weight += weight;
	if (collector->frameless_weight >= collector_affordable_period(collector,
								       &collector->frameless_cost,
								       FRAMELESS_COST_DIVISOR)) {
		look_cost_add(
			&collector->frameless_cost,
			collector_look_at(collector, collector->frameless_weight, true, captures));
		collector->frameless_weight = 0;
	}
	collector_plan(collector, collector->slot_start + length);
}

static void collector_sleep(struct collector *collector)
{
	int64_t ring_time = collector->sampler ? collector->sampler->ring_time : 0;
	int64_t longest = MIN(MAX(ring_time / 4, DRAIN_PERIOD), LONGEST_SLEEP);
	int64_t ns = MIN(collector->look_at - clock_now(), longest);

	if (ns <= 0)
		return;
	if (collector->sampler)
		collector->sampler->wait(collector->sampler, ns,
					 collector->needs_fresh_samples ||
						 collector->period < EAGER_PERIOD);
	else
		nanosleep(&(struct timespec){ 0, (long)ns }, NULL);
}

/* Gives false when it is to stop. */
static bool collector_step(struct collector *collector)
{
	struct captures fresh = { 0 };
	size_t queued;
	bool goes_on;
	int64_t wake_cost = -clock_thread_cpu();

	collector_sleep(collector);
	wake_cost += clock_thread_cpu();
	pthread_mutex_lock(&collector->lock);
	/* The queue's limit holds for both together. */
	fresh.bytes = queued = collector->captures.bytes;
	if (collector->has_changes)
		collector_follow_processes(collector);
	if (collector->sampler)
		collector->sampler->drain(collector->sampler, &fresh);
	pthread_mutex_unlock(&collector->lock);

	collector_complete_samples(collector, &fresh);
	if (clock_now() >= collector->look_at)
		collector_look(collector, wake_cost, &fresh);

	pthread_mutex_lock(&collector->lock);
	fresh.bytes -= queued;
	captures_join(&collector->captures, &fresh);
	goes_on = !collector->is_stopping;
	pthread_mutex_unlock(&collector->lock);
	return goes_on;
}

static void collector_destroy(struct collector *collector)
{
	if (collector->sampler)
		collector->sampler->close(collector->sampler);
	watches_release(&collector->watches);
	table_release(&collector->frameless);
	table_release(&collector->wanted_frameless);
	captures_release(&collector->captures);
	pthread_mutex_destroy(&collector->lock);
	free(collector);
}

static void *collector_run(void *context)
{
	struct collector *collector = context;
	bool is_abandoned;

	thread_raise_priority();
	collector->random = collector->active_at = clock_now();
	collector_plan(collector, clock_now());
	while (collector_step(collector))
		;
	pthread_mutex_lock(&collector->lock);
	collector->has_ended = true;
	is_abandoned = collector->is_abandoned;
	pthread_mutex_unlock(&collector->lock);
	if (is_abandoned)
		collector_destroy(collector);
	return NULL;
}

struct collector *collector_new(struct cpu_sampler *sampler, int64_t period)
{
	struct collector *collector = calloc(1, sizeof(*collector));

	if (!collector) {
		if (sampler)
			sampler->close(sampler);
		return NULL;
	}
	collector->sampler = sampler;
	collector->period = period;
	pthread_mutex_init(&collector->lock, NULL);
	return collector;
}

int collector_attach(struct collector *collector, pid_t pid)
{
	int err = 0;

	if (!collector->has_thread)
		err = helper_thread_start(&collector->thread, collector_run, collector);
	if (err)
		return err;
	collector->has_thread = true;
	pthread_mutex_lock(&collector->lock);
	if (collector->sampler)
		err = collector->sampler->attach(collector->sampler, pid, &collector->captures);
	pthread_mutex_unlock(&collector->lock);
	return err;
}

void collector_set_processes(struct collector *collector, const struct collected_process *processes,
			     size_t count, struct table *frameless)
{
	pthread_mutex_lock(&collector->lock);
	collector->wanted_count = count;
	memcpy(collector->wanted, processes, count * sizeof(*processes));
	table_release(&collector->wanted_frameless);
	collector->wanted_frameless = *frameless;
	*frameless = (struct table){ 0 };
	collector->has_changes = true;
	pthread_mutex_unlock(&collector->lock);
}

/*
 * The sampler is drained here too. Otherwise, whenever the collector's thread was held up, all the
 * samples would come too late for the merge.
 */
void collector_take(struct collector *collector, struct captures *captures)
{
	pthread_mutex_lock(&collector->lock);
	if (collector->sampler)
		collector->sampler->drain(collector->sampler, &collector->captures);
	captures_join(captures, &collector->captures);
	pthread_mutex_unlock(&collector->lock);
}

static bool collector_stop(struct collector *collector)
{
	pthread_t thread = collector->thread;
	struct timespec until;
	bool has_ended;

	pthread_mutex_lock(&collector->lock);
	collector->is_stopping = true;
	pthread_mutex_unlock(&collector->lock);
	clock_gettime(CLOCK_REALTIME, &until);
	until.tv_sec += STOP_TIMEOUT_S;
	if (!pthread_timedjoin_np(thread, NULL, &until))
		return true;
	pthread_mutex_lock(&collector->lock);
	has_ended = collector->has_ended;
	collector->is_abandoned = !has_ended;
	pthread_mutex_unlock(&collector->lock);
	if (has_ended)
		pthread_join(thread, NULL);
	else
		pthread_detach(thread);
	return has_ended;
}

void collector_free(struct collector *collector)
{
	if (collector && (!collector->has_thread || collector_stop(collector)))
		collector_destroy(collector);
}
