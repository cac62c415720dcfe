// SPDX-License-Identifier: MIT
/*
 * A thread claims a slot by swapping its @key for KEY_BUSY, fills it, and releases the new key,
 * which pairs with the acquire in each lookup. Nobody waits. A slot that is taken from an object in
 * use at that moment gives one call a wrong name, which is always terminated.
 */
#include "hooks/preload/runtimes/objects.h"

#include <string.h>

#include "base/table.h"
#include "base/util.h"
#include "sdk/layout.h"

#define BUCKETS 128
#define PER_BUCKET 16
#define SLOTS (BUCKETS * PER_BUCKET)
#define MAX_NUMBER 256

#define KEY_BUSY UINTPTR_MAX

/* Apart from the names, so that a search touches few pages. */
static struct slot {
	uintptr_t key;
	uint32_t model; /* not zero, and equal for the objects of one model */
	uint32_t used;
} slots[SLOTS];
static struct runtime_object objects[SLOTS];

static uint32_t numbered[MAX_NUMBER]; /* the model that has each number */
static uint32_t ticks;

static struct slot *bucket_of(uintptr_t key)
{
	return &slots[hash_u64(key) % BUCKETS * PER_BUCKET];
}

static struct slot *slot_find(uintptr_t key)
{
	struct slot *bucket = bucket_of(key);

	for (struct slot *slot = bucket; key && slot < bucket + PER_BUCKET; slot++)
		if (load_acquire(&slot->key) == key)
			return slot;
	return NULL;
}

struct runtime_object *runtime_object_find(uintptr_t key)
{
	struct slot *slot = slot_find(key);

	if (!slot)
		return NULL;
	store_relaxed(&slot->used, load_relaxed(&ticks));
	return &objects[slot - slots];
}

/*
 * When a model's last object goes, its number is freed. A model that is loaded to replace it then
 * gets the same number, and so the same module in the report.
 */
static void model_release(uint32_t model)
{
	for (uint32_t *holder = numbered; model && holder < numbered + MAX_NUMBER; holder++) {
		if (load_relaxed(holder) != model)
			continue;
		for (const struct slot *slot = slots; slot < slots + SLOTS; slot++)
			if (load_relaxed(&slot->model) == model)
				return;
		compare_swap(holder, &(uint32_t){ model }, 0);
	}
}

static void slot_clear(struct slot *slot)
{
	model_release(__atomic_exchange_n(&slot->model, 0, __ATOMIC_RELAXED));
}

bool runtime_object_remove(uintptr_t key)
{
	struct slot *slot = slot_find(key);

	if (!slot || !compare_swap(&slot->key, &key, KEY_BUSY))
		return false;
	slot_clear(slot);
	store_release(&slot->key, 0);
	return true;
}

static struct slot *slot_claim(uintptr_t key)
{
	struct slot *bucket = bucket_of(key), *best = NULL;
	uint32_t now = fetch_add(&ticks, 1), oldest = 0;
	uintptr_t held = 0;

	for (struct slot *slot = bucket; slot < bucket + PER_BUCKET; slot++) {
		uintptr_t other = load_relaxed(&slot->key);
		uint32_t age = other ? now - load_relaxed(&slot->used) : UINT32_MAX;

		if (other != KEY_BUSY && (!best || age > oldest)) {
			best = slot;
			oldest = age;
			held = other;
		}
	}
	if (!best || !compare_swap(&best->key, &held, KEY_BUSY))
		return NULL;
	slot_clear(best);
	store_relaxed(&best->used, now);
	return best;
}

static struct runtime_object *object_add(uintptr_t key, const char *name, uint32_t model)
{
	size_t length = strnlen(name, RUNTIME_NAME_SIZE - 1);
	struct runtime_object *object;
	struct slot *slot = NULL;

	if (!key || key == KEY_BUSY)
		return NULL;
	runtime_object_remove(key);
	for (int tries = 0; !slot && tries < PER_BUCKET; tries++)
		slot = slot_claim(key);
	if (!slot)
		return NULL;
	object = &objects[slot - slots];
	object->stage = object->epoch = 0;
	object->note = object->count = 0;
	memmove(object->name, name, length);
	object->name[length] = '\0';
	store_relaxed(&slot->model, model);
	store_release(&slot->key, key);
	return object;
}

struct runtime_object *runtime_object_add(uintptr_t key, const char *name)
{
	/* A model is identified by its name, or without one by its address, while it lasts. */
	uint64_t model = name && *name ? 0 : key;

	for (const char *at = name; at && *at; at++)
		model = hash_mix(model, (unsigned char)*at);
	return object_add(key, name ?: "", hash_u64(model) ?: 1);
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
	object = object_add(key, from->name, load_relaxed(&slots[from - objects].model));
	if (object)
		object->note = from->note;
}

unsigned int runtime_object_number(const struct runtime_object *object)
{
	uint32_t model = load_relaxed(&slots[object - objects].model);

	for (unsigned int i = 0; i < MAX_NUMBER; i++)
		if (load_relaxed(&numbered[i]) == model)
			return i + 1;
	for (unsigned int i = 0; i < MAX_NUMBER; i++) {
		uint32_t held = 0;

		if (compare_swap(&numbered[i], &held, model) || held == model)
			return i + 1;
	}
	return MAX_NUMBER;
}
