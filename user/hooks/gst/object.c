// SPDX-License-Identifier: MIT
#include "hooks/gst/object.h"

#include <sched.h>
#include <string.h>

/*
 * Other threads hold a lock only for a moment. If it is still taken after this many tries, our own
 * caller holds it.
 */
#define LOCK_TRIES 20

bool object_try_lock(gpointer object)
{
	for (int i = 0; i < LOCK_TRIES; i++) {
		if (GST_OBJECT_TRYLOCK(object))
			return true;
		sched_yield();
	}
	return false;
}

/*
 * Take a reference to the object that @field of @owner points to. If the lock cannot be had, our
 * caller holds it, and the field is read anyway: its target is only freed after being unlinked
 * under that lock.
 */
static gpointer field_ref(gpointer owner, gpointer field)
{
	bool locked = object_try_lock(owner);
	gpointer target = g_atomic_pointer_get((gpointer *)field);

	if (target)
		gst_object_ref(target);
	if (locked)
		GST_OBJECT_UNLOCK(owner);
	return target;
}

GstObject *object_parent(gpointer object)
{
	return field_ref(object, &GST_OBJECT_PARENT(object));
}

GstPad *object_peer(GstPad *pad)
{
	return field_ref(pad, &pad->peer);
}

GstElement *object_owner(GstPad *pad)
{
	GstObject *parent = object_parent(pad);
	GstElement *owner = NULL;

	if (!parent || GST_IS_ELEMENT(parent))
		return GST_ELEMENT_CAST(parent);
	if (GST_IS_PAD(parent))
		owner = object_owner(GST_PAD_CAST(parent));
	gst_object_unref(parent);
	return owner;
}

GstPad *object_first_source(GstElement *element)
{
	GstPad *pad;

	if (!object_try_lock(element))
		return NULL;
	pad = element->srcpads ? gst_object_ref(element->srcpads->data) : NULL;
	GST_OBJECT_UNLOCK(element);
	return pad;
}

bool object_can_lock(gpointer object)
{
	if (!object_try_lock(object))
		return false;
	GST_OBJECT_UNLOCK(object);
	return true;
}

bool object_is_a(gpointer object, const char *type_name)
{
	GType type = g_type_from_name(type_name);

	return type && G_TYPE_CHECK_INSTANCE_TYPE(object, type);
}

bool object_has(gpointer object, const char *property, GType type)
{
	GParamSpec *spec = g_object_class_find_property(G_OBJECT_GET_CLASS(object), property);

	return spec && spec->flags & G_PARAM_READABLE && g_type_is_a(spec->value_type, type) &&
	       object_can_lock(object);
}

bool object_class_says(GstElement *element, const char *word)
{
	return strstr(gst_element_get_metadata(element, GST_ELEMENT_METADATA_KLASS) ?: "", word);
}
