// SPDX-License-Identifier: MIT
#include "source/bpf/gst_hooks.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/util.h"

static const struct hook core_hooks[] = {
	{ .function = "gst_pad_push", "on_push", .returns = true },
	{ .function = "gst_pad_push_list", "on_push_list", .returns = true },
	{ .function = "gst_pad_pull_range", "on_pull", .returns = true },
	{ .function = "gst_pad_push_event", "on_event" },
	{ .function = "gst_clock_id_wait", "on_sleep", .returns = true },
	{ .function = "gst_message_new_qos", "on_late" },
	{ .function = "gst_element_change_state", "on_state" },
};

/* The queues of appsrc and appsink. GStreamer 1.26 renamed them, and moved them to the core. */
static const struct hook deque_hooks[] = {
	{ .function = "gst_vec_deque_pop_head", "on_get" },
	{ .function = "gst_vec_deque_push_tail", "on_put" },
};

static const struct hook array_hooks[] = {
	{ .function = "gst_queue_array_pop_head", "on_get" },
	{ .function = "gst_queue_array_push_tail", "on_put" },
};

static const struct hook leak_hooks[] = {
	{ .function = "gst_app_src_end_of_stream", "on_offers_end" },
	{ .function = "gst_app_src_push_buffer", "on_offer", .returns = true, .wrapper = true },
};

/* Every way of taking a sample ends in the first, or before GStreamer 1.20 in the second. */
static const struct hook ask_hooks[] = {
	{ .function = "gst_app_sink_try_pull_object", "on_ask" },
	{ .function = "gst_app_sink_try_pull_sample", "on_ask" },
};

static const struct hook probe_hook = { .function = "g_hook_list_marshal",
					"on_probes",
					.returns = true };

/*
 * The library does not state its version, so that is inferred from functions that each version
 * added.
 */
static struct gst_layout layout_of(const struct symbols *core)
{
	bool since_1_18 = symbols_find(core, "gst_event_new_instant_rate_change") >= 0;
	bool since_1_24 = symbols_find(core, "gst_meta_serialize") >= 0;
	bool since_1_26 = symbols_find(core, deque_hooks->function) >= 0;

	return (struct gst_layout){
		.buffer_memory_count = since_1_24 ? 112 : 120,
		.memory_data = since_1_24 ? 112 : 120,
		.structure_fields = since_1_26 ? 48 :
				    since_1_18 ? 32 :
						 24,
		.fields_in_array = !since_1_18,
		.field_size = since_1_26 ? 40 : 32,
		.field_value = since_1_26 ? 16 : 8,
		.queue_head = since_1_26 ? 16 : 12,
		.queue_length = since_1_26 ? 32 : 20,
	};
}

int gst_hooks_find_target(struct gst_probe_target *target, const struct mapping *core,
			  const struct symbols *symbols)
{
	int64_t ghost = symbols_find(symbols, "gst_proxy_pad_iterate_internal_links_default");

	if (ghost < 0)
		return -ENOEXEC;
	*target = (struct gst_probe_target){ .code_start = core->start,
					     .code_end = core->end,
					     .ghost_function = core->bias + ghost,
					     .process = core->pid,
					     .layout = layout_of(symbols) };
	return 0;
}

/*
 * Open the library @name: the copy that the process has mapped, or else the one installed beside
 * @core.
 */
static int library_open(const struct mapping *core, const char *name)
{
	char pattern[NAME_MAX], path[PATH_MAX + NAME_MAX];
	struct mapping mapping;

	snprintf(pattern, sizeof(pattern), "%s*", name);
	if (!mapping_find(core->pid, pattern, &mapping))
		return mapping_open(&mapping);
	snprintf(path, sizeof(path), "/proc/%d/root%.*s/%s.0", core->pid,
		 (int)(strrchr(core->name, '/') - core->name), core->name, name);
	return symbols_open_file(path);
}

/* -ENOEXEC if there is no such library, or it lacks a function. */
static int library_attach(struct hooks *hooks, const struct mapping *core, const char *name,
			  const struct hook *list, size_t count)
{
	struct symbols symbols;
	int err;

	if (symbols_open(&symbols, library_open(core, name)))
		return -ENOEXEC;
	err = hooks_attach(hooks, &symbols, list, count);
	symbols_close(&symbols);
	return err;
}

/*
 * Attach the hooks that time the program's own code: its pulls from an appsink, and its pad probes.
 * The rest works without them.
 */
static int program_attach(struct hooks *hooks, const struct mapping *core,
			  struct gst_app_hooks *app_hooks)
{
	int err = -ENOEXEC;

	for (size_t i = 0; i < ARRAY_SIZE(ask_hooks) && err == -ENOEXEC; i++)
		err = library_attach(hooks, core, "libgstapp-1.0.so", &ask_hooks[i], 1);
	app_hooks->asks = !err;
	if (!err || err == -ENOEXEC)
		err = library_attach(hooks, core, "libglib-2.0.so", &probe_hook, 1);
	return err == -ENOEXEC ? 0 : err;
}

/*
 * The hooks on pushes into an appsrc are attached after those on its queue. Otherwise each buffer
 * that was pushed in between would seem to have been discarded.
 */
int gst_hooks_attach(struct hooks *hooks, const struct mapping *core, const struct symbols *symbols,
		     struct gst_app_hooks *app_hooks)
{
	int err = hooks_attach(hooks, symbols, core_hooks, ARRAY_SIZE(core_hooks));

	if (err)
		return err;
	err = hooks_attach(hooks, symbols, deque_hooks, ARRAY_SIZE(deque_hooks));
	if (err == -ENOEXEC)
		err = library_attach(hooks, core, "libgstbase-1.0.so", array_hooks,
				     ARRAY_SIZE(array_hooks));
	err = err   ?:
		      library_attach(hooks, core, "libgstapp-1.0.so", leak_hooks,
				     ARRAY_SIZE(leak_hooks));
	app_hooks->leaks = !err;
	return err && err != -ENOEXEC ? err : program_attach(hooks, core, app_hooks);
}
