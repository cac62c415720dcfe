// SPDX-License-Identifier: MIT
#include "hooks/gst/mixer.h"

#include <dlfcn.h>

#include "hooks/gst/emit.h"
#include "hooks/gst/object.h"

/* In libgstvideo, which a board may not have. */
static GstBuffer *(*current_buffer)(GstPad *pad);

bool mixer_watch(GstElement *element)
{
	void *library, *function;

	if (!object_is_a(element, "GstVideoAggregator"))
		return false;
	/* The library stays loaded after dlclose(), since it has registered types. */
	library = dlopen("libgstvideo-1.0.so.0", RTLD_LAZY | RTLD_NOLOAD);
	function = library ? dlsym(library, "gst_video_aggregator_pad_get_current_buffer") : NULL;
	if (library)
		dlclose(library);
	if (function)
		__atomic_store_n(&current_buffer, function, __ATOMIC_RELAXED);
	return function;
}

/* The mixer's lock keeps its pads in place, and stops a flush from taking their buffers away. */
void mixer_report(GstElement *mixer)
{
	GstBuffer *(*ask)(GstPad *) = __atomic_load_n(&current_buffer, __ATOMIC_RELAXED);

	if (!object_try_lock(mixer))
		return;
	for (GList *at = mixer->sinkpads; at; at = at->next) {
		GstBuffer *buffer = ask(at->data);

		if (buffer)
			emit_buffer(emitter_get(), GST_RECORD_USES, 0, buffer, NULL);
	}
	GST_OBJECT_UNLOCK(mixer);
}
