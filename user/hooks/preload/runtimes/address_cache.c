// SPDX-License-Identifier: MIT
#include "hooks/preload/runtimes/address_cache.h"

#include "base/table.h"
#include "base/util.h"
#include "sdk/layout.h"

/* The address of a note that a thread is replacing. */
#define CLAIMED UINTPTR_MAX

static struct address_note *set_of(struct address_cache *cache, uintptr_t address)
{
	return cache->sets[hash_u64(address) % ADDRESS_CACHE_SETS];
}

static struct address_note *note_find(struct address_cache *cache, uintptr_t address)
{
	struct address_note *set = set_of(cache, address);

	for (int way = 0; way < ADDRESS_CACHE_WAYS; way++)
		if (load_acquire(&set[way].address) == address)
			return &set[way];
	return NULL;
}

/* Claim a note of @set that has no value, or else the oldest. NULL if another thread was quicker.
 */
static struct address_note *note_claim(struct address_note *set, uintptr_t now)
{
	struct address_note *oldest = NULL;
	uintptr_t address = 0, greatest_age = 0;

	for (struct address_note *note = set; note < set + ADDRESS_CACHE_WAYS; note++) {
		uintptr_t held = load_acquire(&note->address);
		intptr_t age = (intptr_t)(now - load_relaxed(&note->put_at));
		uintptr_t rank = load_relaxed(&note->value) ? (uintptr_t)MAX(age, 1) : UINTPTR_MAX;

		if (held != CLAIMED && rank > greatest_age) {
			oldest = note;
			address = held;
			greatest_age = rank;
		}
	}
	return oldest && compare_swap(&oldest->address, &address, CLAIMED) ? oldest : NULL;
}

void address_cache_put(struct address_cache *cache, uintptr_t address, uintptr_t value)
{
	struct address_note *note = note_find(cache, address);
	uintptr_t now;

	if (!value) {
		if (note)
			store_release(&note->value, 0);
		return;
	}
	now = fetch_add(&cache->puts, 1);
	for (int tries = 0; !note && tries < ADDRESS_CACHE_WAYS; tries++)
		note = note_claim(set_of(cache, address), now);
	if (!note)
		return;
	store_relaxed(&note->put_at, now);
	store_release(&note->value, value);
	store_release(&note->address, address);
}

uintptr_t address_cache_get(struct address_cache *cache, uintptr_t address)
{
	const struct address_note *note = note_find(cache, address);
	uintptr_t value = note ? load_acquire(&note->value) : 0;

	return value && load_relaxed(&note->address) == address ? value : 0;
}
