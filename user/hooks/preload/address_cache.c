// SPDX-License-Identifier: MIT
#include "hooks/preload/address_cache.h"

#include "base/table.h"
#include "base/util.h"
#include "sdk/layout.h"

/* The address of a note that a thread is replacing. */
#define CLAIMED UINTPTR_MAX

static struct address_note *set_of(const struct address_cache *cache, uintptr_t address)
{
	return &cache->notes[(hash_u64(address) & (cache->sets - 1)) * cache->ways];
}

static bool is_address(uintptr_t address)
{
	return address && address != CLAIMED;
}

struct address_note *address_cache_find(const struct address_cache *cache, uintptr_t address)
{
	struct address_note *set = set_of(cache, address);

	for (unsigned int way = 0; is_address(address) && way < cache->ways; way++)
		if (load_acquire(&set[way].address) == address)
			return &set[way];
	return NULL;
}

void address_cache_touch(const struct address_cache *cache, struct address_note *note)
{
	store_relaxed(&note->used_at, load_relaxed(&cache->ticks));
}

/* Claim a free note of @set, or else the oldest. NULL if another thread was quicker. */
static struct address_note *set_claim(struct address_note *set, unsigned int ways, uintptr_t now)
{
	struct address_note *oldest = NULL;
	uintptr_t address = 0, greatest_age = 0;

	for (struct address_note *note = set; note < set + ways; note++) {
		uintptr_t held = load_acquire(&note->address);
		intptr_t age = (intptr_t)(now - load_relaxed(&note->used_at));
		uintptr_t rank = held ? (uintptr_t)MAX(age, 1) : UINTPTR_MAX;

		if (held != CLAIMED && rank > greatest_age) {
			oldest = note;
			address = held;
			greatest_age = rank;
		}
	}
	return oldest && compare_swap(&oldest->address, &address, CLAIMED) ? oldest : NULL;
}

struct address_note *address_cache_claim(struct address_cache *cache, uintptr_t address)
{
	uintptr_t now = fetch_add(&cache->ticks, 1);
	struct address_note *note = NULL;

	for (unsigned int tries = 0; !note && is_address(address) && tries < cache->ways; tries++)
		note = set_claim(set_of(cache, address), cache->ways, now);
	if (note)
		store_relaxed(&note->used_at, now);
	return note;
}

void address_note_publish(struct address_note *note, uintptr_t address, uintptr_t value)
{
	store_release(&note->value, value);
	store_release(&note->address, address);
}

/* Threads that put one address at the same time may each have made a note, so look for more. */
uintptr_t address_cache_remove(struct address_cache *cache, uintptr_t address)
{
	struct address_note *note;
	uintptr_t value = 0;

	while ((note = address_cache_find(cache, address))) {
		if (!compare_swap(&note->address, &(uintptr_t){ address }, CLAIMED))
			continue;
		value = load_relaxed(&note->value);
		address_note_publish(note, 0, 0);
	}
	return value;
}

void address_cache_put(struct address_cache *cache, uintptr_t address, uintptr_t value)
{
	struct address_note *note = address_cache_find(cache, address);

	if (note && value && load_relaxed(&note->value) == value) {
		address_cache_touch(cache, note);
		return;
	}
	if (note)
		address_cache_remove(cache, address);
	if (value && (note = address_cache_claim(cache, address)))
		address_note_publish(note, address, value);
}

uintptr_t address_cache_get(const struct address_cache *cache, uintptr_t address)
{
	const struct address_note *note = address_cache_find(cache, address);
	uintptr_t value = note ? load_acquire(&note->value) : 0;

	return value && load_relaxed(&note->address) == address ? value : 0;
}
