// SPDX-License-Identifier: MIT
/*
 * A pad runs its probes through g_hook_list_marshal(), with its lock held, and only if it has any.
 */
#include "hooks/gst/pad_probe.h"

#include "hooks/gst/emit.h"
#include "hooks/gst/imports.h"

#define BUFFER_TYPES (GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_BUFFER_LIST)

/* How gstpad.c's ProbeMarshall has started since 1.0. */
struct marshal_data {
	GstPad *pad;
	GstPadProbeInfo *info;
};

static void (*list_marshal)(GHookList *, gboolean, GHookMarshaller, gpointer);

static bool list_probes_buffer(const GHookList *list, const struct marshal_data *data)
{
	if (!data || (const char *)list != (const char *)data->pad + offsetof(GstPad, probes) ||
	    !(data->info->type & BUFFER_TYPES) || data->info->type & GST_PAD_PROBE_TYPE_BLOCKING)
		return false;
	for (const GHook *hook = list->hooks; hook; hook = hook->next)
		if (hook->flags >> G_HOOK_FLAG_USER_SHIFT & data->info->type & BUFFER_TYPES)
			return true;
	return false;
}

static void on_marshal(GHookList *list, gboolean may_recurse, GHookMarshaller marshaller,
		       gpointer context)
{
	const struct marshal_data *data = context;
	bool timed = producer_enabled() && list_probes_buffer(list, data);

	if (timed)
		emit(emitter_get(), GST_RECORD_PROBE, 0, GST_PAD_IS_SINK(data->pad), 0, 0);
	list_marshal(list, may_recurse, marshaller, context);
	if (timed)
		emit(emitter_get(), GST_RECORD_PROBED, 0, 0, 0, 0);
}

void pad_probes_watch(void)
{
	imports_redirect(G_OBJECT_CLASS(g_type_class_ref(GST_TYPE_PAD))->dispose,
			 "g_hook_list_marshal", on_marshal, (void **)&list_marshal);
}
