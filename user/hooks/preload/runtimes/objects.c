// SPDX-License-Identifier: MIT
/*
 * An object that is replaced while it is in use gives one call a wrong name, which is always
 * terminated.
 */
#include "hooks/preload/runtimes/objects.h"

#include <string.h>

#include "base/table.h"
#include "base/util.h"
#include "hooks/preload/address_cache.h"
#include "sdk/layout.h"

#define SETS 128
#define WAYS 16
#define MAX_OBJECTS (SETS * WAYS)
#define MAX_NUMBER 256

/* Each object's key. Its value is not zero, and is equal for the objects of one model. */
static struct address_cache keys = ADDRESS_CACHE(SETS, WAYS);
static struct runtime_object objects[MAX_OBJECTS];

static uintptr_t numbered[MAX_NUMBER]; /* the model that has each number */

static uintptr_t object_model(const struct runtime_object *object)
{
	return load_relaxed(&keys.notes[object - objects].value);
}

struct runtime_object *runtime_object_find(uintptr_t key)
{
	struct address_note *note = address_cache_find(&keys, key);

	if (!note)
		return NULL;
	address_cache_touch(&keys, note);
	return &objects[note - keys.notes];
}

/*
 * When a model's last object goes, its number is freed. A model that is loaded to replace it then
 * gets the same number, and so the same module in the report.
 */
static void model_release(uintptr_t model)
{
	for (uintptr_t *holder = numbered; model && holder < numbered + MAX_NUMBER; holder++) {
		if (load_relaxed(holder) != model)
			continue;
		for (const struct runtime_object *object = objects; object < objects + MAX_OBJECTS;
		     object++)
			if (object_model(object) == model)
				return;
		compare_swap(holder, &(uintptr_t){ model }, 0);
	}
}

bool runtime_object_remove(uintptr_t key)
{
	uintptr_t model = address_cache_remove(&keys, key);

	model_release(model);
	return model;
}

static struct runtime_object *object_add(uintptr_t key, const char *name, uintptr_t model)
{
	size_t length = strnlen(name, RUNTIME_NAME_SIZE - 1);
	struct runtime_object *object;
	struct address_note *note;
	uintptr_t replaced;

	runtime_object_remove(key);
	note = address_cache_claim(&keys, key);
	if (!note)
		return NULL;
	replaced = load_relaxed(&note->value);
	object = &objects[note - keys.notes];
	object->stage = object->epoch = 0;
	object->note = object->count = 0;
	memmove(object->name, name, length);
	object->name[length] = '\0';
	address_note_publish(note, key, model);
	model_release(replaced);
	return object;
}

struct runtime_object *runtime_object_add(uintptr_t key, const char *name)
{
	/* A model is identified by its name, or without one by its address, while it lasts. */
	uint64_t model = name && *name ? 0 : key;

	for (const char *at = name; at && *at; at++)
		model = hash_mix(model, (unsigned char)*at);
	return object_add(key, name ?: "", (uintptr_t)hash_u64(model) ?: 1);
}

struct runtime_object *runtime_object_get(uintptr_t key)
{
	return runtime_object_find(key) ?: runtime_object_add(key, NULL);
}

void runtime_object_derive(uintptr_t key, uintptr_t parent)
{
	const struct runtime_object *from = runtime_object_get(parent);
	struct runtime_object *object;

	if (!from || key == parent)
		return;
	object = object_add(key, from->name, object_model(from));
	if (object)
		object->note = from->note;
}

unsigned int runtime_object_number(const struct runtime_object *object)
{
	uintptr_t model = object_model(object);

	for (unsigned int i = 0; i < MAX_NUMBER; i++)
		if (load_relaxed(&numbered[i]) == model)
			return i + 1;
	for (unsigned int i = 0; i < MAX_NUMBER; i++) {
		uintptr_t held = 0;

		if (compare_swap(&numbered[i], &held, model) || held == model)
			return i + 1;
	}
	return MAX_NUMBER;
}
