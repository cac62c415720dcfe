// SPDX-License-Identifier: MIT
#include "source/sample/sample_source.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/util.h"
#include "model/clock.h"
#include "source/sample/sampler.h"

#define DEFAULT_HZ 1
#define MIN_HZ 0.01
#define MAX_HZ 100
/* The kernel counts CPU time in ticks of 10 ms, and sensors are slow to read. */
#define SLOW_HZ 10
/* The samplers that --sample knows. */
#define CHOICES SAMPLER_THROTTLING

static const struct kind {
	const char *name;
	int max_hz;
	void (*sample)(struct sampler *sampler); /* reads what its sensors do not, or NULL */
	const char *lack;
} kinds[SAMPLER_COUNT] = {
	[SAMPLER_CPU] = { "cpu", SLOW_HZ, system_sample_cpu, "there is no /proc/stat" },
	[SAMPLER_MEMORY] = { "memory", SLOW_HZ, system_sample_memory, "there is no /proc/meminfo" },
	[SAMPLER_PROCESS] = { "process", SLOW_HZ, process_sample, "no process is traced" },
	[SAMPLER_NETWORK] = { "network", MAX_HZ, system_sample_network,
			      "/proc/net/dev lists no interface" },
	[SAMPLER_DISK] = { "disk", MAX_HZ, system_sample_disk, "/proc/diskstats lists no disk" },
	[SAMPLER_FREQUENCY] = { NAMES_FREQUENCY_SAMPLER, MAX_HZ, NULL,
				"this machine has neither cpufreq nor devfreq (CONFIG_CPU_FREQ, CONFIG_PM_DEVFREQ)" },
	[SAMPLER_THERMAL] = { "thermal", SLOW_HZ, NULL,
			      "this machine has no thermal zone or hwmon sensor (CONFIG_THERMAL, CONFIG_HWMON)" },
	[SAMPLER_POWER] = { "power", MAX_HZ, NULL,
			    "this machine has no hwmon or powercap meter (CONFIG_HWMON, CONFIG_POWERCAP)" },
	[SAMPLER_GPU] = { "gpu", MAX_HZ, drm_sample,
			  "no GPU or NPU gives its load, and there is no DRM device or no process to watch on it" },
	[SAMPLER_DEVICE] = { "device", MAX_HZ, NULL, NULL },
	[SAMPLER_THROTTLING] = { NAMES_THROTTLING_SAMPLER, THROTTLING_HZ, NULL,
				 "this machine does not say when it throttles" },
};

struct sample_source {
	struct source base;
	note_handler *note;
	struct sampler samplers[SAMPLER_COUNT];
	size_t count;
	int64_t alarm;
	bool told_of_limit;
};

static int choose(struct sample_choice *choice, const char *name, const char *rate,
		  struct error *error)
{
	bool all = !strcmp(name, "all");
	double hz = DEFAULT_HZ;
	char *end = "";
	int id = 0;

	while (id < CHOICES && strcmp(name, kinds[id].name) != 0)
		id++;
	if (id == CHOICES && !all)
		return error_set(error, -EINVAL,
				 "no sampler '%s': choose cpu, memory, process, network, disk, "
				 "frequency, thermal, power, gpu, device or all",
				 name);
	if (rate)
		hz = strtod(rate, &end);
	if ((*end && strcasecmp(end, "Hz") != 0) ||
	    !(hz >= MIN_HZ && hz <= (all ? MAX_HZ : kinds[id].max_hz)))
		return error_set(error, -ERANGE, "give %s a rate from %g to %d Hz", name, MIN_HZ,
				 all ? MAX_HZ : kinds[id].max_hz);
	for (int i = 0; i < CHOICES; i++) {
		if (i == id || (all && !choice->named[i]))
			choice->hz[i] = MIN(hz, kinds[i].max_hz);
		choice->named[i] |= i == id;
	}
	choice->any = true;
	return 0;
}

int sample_choice_parse(void *choice, const char *text, struct error *error)
{
	char *copy = strdup(text), *rest = copy, *item;
	int result = copy ? 0 : error_no_memory(error);

	while (!result && (item = strsep(&rest, ","))) {
		const char *name = strsep(&item, "@");

		result = choose(choice, name + strspn(name, " "), item, error);
	}
	free(copy);
	return result;
}

static void sampler_run(struct sampler *sampler, int64_t now)
{
	sampler_begin(sampler, now);
	sensors_sample(sampler);
	if (kinds[sampler->id].sample)
		kinds[sampler->id].sample(sampler);
}

/*
 * Missed samples are not made up for. The next is at least half a period away, so that rates have a
 * long enough interval.
 */
static int64_t next_due(const struct sampler *sampler, int64_t now)
{
	int64_t due = sampler->due + sampler->period;

	return sampler->due && due - now > sampler->period / 2 ? due : now + sampler->period;
}

static int samples_read(struct source *source, const struct event_sink *sink, bool last,
			struct error *error)
{
	struct sample_source *samples = container_of(source, struct sample_source, base);
	int64_t now = clock_now(), alarm = EVENT_TIME_LIMIT;

	for (struct sampler *sampler = samples->samplers;
	     sampler < samples->samplers + samples->count; sampler++) {
		if (now >= sampler->due) {
			sampler_run(sampler, clock_now());
			sampler->due = next_due(sampler, now);
			if (sampler_flush(sampler, sink))
				return error_no_memory(error);
		}
		/*
		 * The user did not ask for the throttling sampler, so it never wakes the recorder.
		 */
		if (sampler->id != SAMPLER_THROTTLING)
			alarm = MIN(alarm, sampler->due);
		if (sampler->over_limit && !samples->told_of_limit)
			samples->note(
				"a sampler has more gauges than can be recorded; the newest are left out");
		samples->told_of_limit |= sampler->over_limit;
	}
	/* Setting the timer also makes it unreadable again. */
	if (alarm != samples->alarm)
		timerfd_settime(
			source->fd, TFD_TIMER_ABSTIME,
			&(struct itimerspec){ .it_value = { alarm / NS_PER_S, alarm % NS_PER_S } },
			NULL);
	samples->alarm = alarm;
	return 0;
}

static void samples_close(struct source *source)
{
	struct sample_source *samples = container_of(source, struct sample_source, base);

	while (samples->count)
		sampler_release(&samples->samplers[--samples->count]);
	if (source->fd >= 0)
		close(source->fd);
	free(samples);
}

static struct sampler sampler_make(enum sampler_id id, struct process_lister processes)
{
	return (struct sampler){ .id = id,
				 .name = kinds[id].name,
				 .root = secure_getenv("STAGETRACE_SYSROOT") ?: "",
				 .processes = processes };
}

/* Take a trial sample. Gives NULL if that found anything, and otherwise the reason. */
static const char *sampler_try(struct sampler *sampler)
{
	sensors_find(sampler);
	sampler_run(sampler, clock_now());
	if (sampler->found)
		return NULL;
	return sampler->denied ? "permission denied, so it takes root" : kinds[sampler->id].lack;
}

static size_t list_none(void *context, pid_t pids[SAMPLE_MAX_PROCESSES])
{
	return 0;
}

int sample_source_check(enum sampler_id id, struct error *detail)
{
	struct sampler sampler = sampler_make(id, (struct process_lister){ .list = list_none });
	const char *cause = sampler_try(&sampler), *advice = sensors_advise(&sampler);

	if (cause)
		error_set(detail, 0, "%s%s%s", cause, advice ? "; " : "", advice ?: "");
	else
		error_set(detail, 0, "'record --sample %s'%s%s%s", sampler.name,
			  sampler.denied ? "; some sensors take root" : "", advice ? "; " : "",
			  advice ?: "");
	sampler_release(&sampler);
	return cause ? -ENODEV : 0;
}

/* Keep the next sampler if it finds anything. */
static int samples_try(struct sample_source *samples, struct names *names, bool named,
		       struct error *error)
{
	struct sampler *sampler = &samples->samplers[samples->count];
	const char *cause = sampler_try(sampler);

	if (!cause) {
		sampler->names = names;
		sampler->totals.count = 0;
		samples->count++;
		return 0;
	}
	sampler_release(sampler);
	if (sampler->id == SAMPLER_THROTTLING)
		return 0;
	if (named)
		return error_set(error, -ENODEV,
				 "cannot sample %s: %s; leave it out, or use --sample all",
				 sampler->name, cause);
	error_set(error, 0, "not sampling %s: %s", sampler->name, cause);
	samples->note(error->text);
	return 0;
}

int sample_source_open(struct source **source, struct names *names,
		       const struct sample_choice *choice, struct process_lister processes,
		       note_handler *note, struct error *error)
{
	struct sample_source *samples = calloc(1, sizeof(*samples));
	int result = 0;

	if (!samples)
		return error_no_memory(error);
	samples->note = note;
	samples->base = (struct source){ .read = samples_read,
					 .close = samples_close,
					 .fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC),
					 .patience = SOURCE_PATIENT };
	if (samples->base.fd < 0)
		result = error_set(error, -errno, "cannot make a timer: %s", strerror(errno));
	for (enum sampler_id id = 0; !result && id < SAMPLER_COUNT; id++) {
		if (id == SAMPLER_DEVICE || !choice->hz[id])
			continue;
		samples->samplers[samples->count] = sampler_make(id, processes);
		samples->samplers[samples->count].period = (int64_t)(NS_PER_S / choice->hz[id]);
		result = samples_try(samples, names, choice->named[id], error);
	}
	*source = result || !samples->count ? NULL : &samples->base;
	if (!*source)
		samples_close(&samples->base);
	return result;
}
