/* SPDX-License-Identifier: MIT */
/*
 * Reading GStreamer's objects from inside a hook. The caller of a pad function may hold an object's
 * lock, so nothing here waits for one that it could be holding.
 */
#ifndef HOOKS_GST_OBJECT_H
#define HOOKS_GST_OBJECT_H

#include <gst/gst.h>
#include <stdbool.h>

/* Each gives a reference, or NULL. */
GstObject *object_parent(gpointer object);
GstPad *object_peer(GstPad *pad);
/* The element of a pad, or the bin of a ghost pad or its hidden partner. */
GstElement *object_owner(GstPad *pad);
/* The first of an element's source pads. */
GstPad *object_first_source(GstElement *element);

/* Take the object's lock. Returns false if it is still held after a few tries. */
bool object_try_lock(gpointer object);

/* Whether a function that takes the object's lock may be called. */
bool object_can_lock(gpointer object);

bool object_is_a(gpointer object, const char *type_name);

/* Whether it has this property, which can be read now and whose type derives from @type. */
bool object_has(gpointer object, const char *property, GType type);

/* Whether the element's "klass" holds @word. */
bool object_class_says(GstElement *element, const char *word);

#endif
