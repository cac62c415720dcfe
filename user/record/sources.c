// SPDX-License-Identifier: MIT
#include "record/sources.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/util.h"
#include "source/kernel/kernel_source.h"
#include "source/module/module_source.h"
#include "source/stacks/stack_source.h"
#include "source/waits/wait_source.h"

static void source_close(struct sources *sources, struct source *source)
{
	struct source **named[] = { &sources->module, &sources->kernel, &sources->bpf };

	if (sources->memory && memory_source_base(sources->memory) == source)
		sources->memory = NULL;
	for (size_t i = 0; i < ARRAY_SIZE(named); i++)
		if (*named[i] && *named[i] == source)
			*named[i] = NULL;
	source->close(source);
}

int sources_add(struct sources *sources, struct source *source, struct error *error)
{
	if (array_reserve(sources->list, sources->capacity, sources->count + 1)) {
		source_close(sources, source);
		return error_no_memory(error);
	}
	sources->list[sources->count++] = source;
	return 0;
}

void sources_remove(struct sources *sources, struct source *source)
{
	size_t kept = 0;

	for (size_t i = 0; i < sources->count; i++)
		if (sources->list[i] != source)
			sources->list[kept++] = sources->list[i];
	sources->count = kept;
	source_close(sources, source);
}

static int sources_open_samplers(struct sources *sources, struct process_lister lister,
				 struct error *error)
{
	const struct session_settings *settings = sources->settings;
	struct sample_choice choice = settings->samples;
	struct source *source;
	int result;

	if (!choice.any || lister.list || sources->module || sources->kernel)
		choice.hz[SAMPLER_THROTTLING] = THROTTLING_HZ;
	result =
		sample_source_open(&source, sources->names, &choice, lister, settings->note, error);
	return result || !source ? result : sources_add(sources, source, error);
}

static int sources_open_waits(struct sources *sources, struct process_lister lister,
			      struct error *error)
{
	struct source *source =
		wait_source_new(lister, sources->memory, sources->settings->command);

	return source ? sources_add(sources, source, error) : error_no_memory(error);
}

/* Devices that came only with "--sample all" are left out if they fail. */
static int sources_miss_devices(const struct sources *sources, int result, struct error *error)
{
	const struct session_settings *settings = sources->settings;
	bool named = settings->samples.named[SAMPLER_DEVICE];
	struct error cause = *error;

	if (settings->devices)
		return result;
	error_set(error, result, "%s device: %s", named ? "cannot sample" : "not sampling",
		  cause.text);
	if (!named)
		settings->note(error->text);
	return named ? result : 0;
}

static int sources_open_devices(struct sources *sources, struct error *error)
{
	const struct session_settings *settings = sources->settings;
	struct source *source;
	int result = module_source_open(&source, sources->names, settings->devices ?: "all",
					settings->buffer, sources->budget,
					settings->samples.hz[SAMPLER_DEVICE], error);

	if (result)
		return sources_miss_devices(sources, result, error);
	result = sources_add(sources, source, error);
	if (!result)
		sources->module = source;
	return result;
}

static int sources_open_kernel(struct sources *sources, struct error *error)
{
	const struct session_settings *settings = sources->settings;
	const struct kernel_settings kernel = { .specs = settings->bpf.probes.kernel_specs,
						.count = settings->bpf.probes.kernel_count,
						.names = sources->names,
						.buffer = settings->buffer,
						.budget = sources->budget,
						.rate = settings->bpf.rate,
						.note = settings->note };
	struct source *source;
	int result =
		kernel_source_open(&source, &kernel, error) ?: sources_add(sources, source, error);

	if (!result)
		sources->kernel = source;
	return result;
}

int sources_open_stacks(struct sources *sources, struct process_lister lister,
			bool (*has_frames)(void *context, uint32_t thread), struct error *error)
{
	const struct session_settings *settings = sources->settings;
	struct stack_settings stacks = { .rate = settings->stack_rate,
					 .budget = sources->budget,
					 .processes = lister,
					 .has_frames = has_frames,
					 .note = settings->note };
	struct source *source = NULL;
	int result;

	if (!settings->stacks || !(settings->phases & PHASE_EXECUTE))
		return 0;
	stacks.can_preload = settings->command && !settings->no_preload;
	result = stack_source_open(&source, sources->names, &stacks, error) ?:
			 sources_add(sources, source, error);
	if (!result)
		sources->stack_variable = stack_source_variable(source);
	return result;
}

int sources_open_bpf(struct sources *sources, struct process_walker traced, struct error *error)
{
	const struct session_settings *settings = sources->settings;
	const struct bpf_settings bpf = { .options = &settings->bpf,
					  .names = sources->names,
					  .command =
						  settings->command ? settings->command[0] : NULL,
					  .pids = settings->pids.pids,
					  .pid_count = settings->pids.count,
					  .traced = traced,
					  .buffer = settings->buffer,
					  .budget = sources->budget,
					  .alone = !settings_have_process(settings) &&
						   !settings->devices && !settings->samples.any &&
						   !sources->kernel,
					  .note = settings->note,
					  .ffmpeg_error = &sources->ffmpeg_error };
	int result = bpf_source_open(&sources->bpf, &bpf, error);

	return result || !sources->bpf ? result : sources_add(sources, sources->bpf, error);
}

int sources_open(struct sources *sources, struct process_lister lister, struct error *error)
{
	const struct session_settings *settings = sources->settings;
	int result = memory_source_open(&sources->memory, sources->names, settings->buffer,
					settings->note, error);

	if (!result)
		result = sources_add(sources, memory_source_base(sources->memory), error);
	if (!result)
		memory_source_set_budget(sources->memory, sources->budget);
	if (!result && settings->bpf.probes.python_count)
		memory_source_set_python_probes(sources->memory, &sources->python_probes);
	if (!result && settings->cycles)
		memory_source_want_cycles(sources->memory);
	if (!result)
		memory_source_choose(sources->memory, settings->phases, settings->follow.count);
	if (!result && (settings->devices || settings->samples.hz[SAMPLER_DEVICE]))
		result = sources_open_devices(sources, error);
	if (!result && lister.list && settings->phases & PHASE_EXECUTE)
		result = sources_open_waits(sources, lister, error);
	if (!result && settings->bpf.probes.kernel_count)
		result = sources_open_kernel(sources, error);
	if (!result)
		result = sources_open_samplers(sources, lister, error);
	return result;
}

static int sources_start_devices(struct sources *sources, struct error *error)
{
	int result = module_source_start(sources->module, sources->settings->note, error);

	if (!result)
		return 0;
	sources_remove(sources, sources->module);
	return sources_miss_devices(sources, result, error);
}

int sources_start(struct sources *sources, pid_t command, struct error *error)
{
	int result = sources->module ? sources_start_devices(sources, error) : 0;

	if (!result && sources->kernel)
		kernel_source_start(sources->kernel);
	result = result ?: memory_source_start(sources->memory, error);
	return result ?: bpf_source_start(sources->bpf, command, error);
}

void sources_close(struct sources *sources)
{
	sources->found |= (sources->memory && memory_source_status(sources->memory).regions_seen) ||
			  (sources->bpf && bpf_source_found(sources->bpf));
	if (sources->module)
		sources->device_losses = module_source_device_losses(sources->module);
	while (sources->count)
		source_close(sources, sources->list[--sources->count]);
	free(sources->list);
	sources->list = NULL;
	sources->capacity = 0;
}
