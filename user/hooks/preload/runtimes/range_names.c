// SPDX-License-Identifier: MIT
/*
 * A thread claims a name, writes it, and then puts its index into a free slot with a swap, which
 * pairs with the acquire in each lookup. The loser of a race leaves its name unused.
 */
#include "hooks/preload/runtimes/range_names.h"

#include <string.h>

#include "base/table.h"
#include "base/util.h"
#include "sdk/layout.h"

#define MAX_NAMES 1024
#define SLOTS (2 * MAX_NAMES)
/* Names that differ only in their numbers stay apart up to this many, as "camera 1" and so on. */
#define MAX_VARIANTS 32
#define OTHER_NAMES "(other ranges)"
#define UNNAMED "(unnamed)"

static char names[MAX_NAMES][REGION_NAME_SIZE];
static uint32_t name_count;
static uint32_t slots[SLOTS]; /* an index plus one */
static struct pattern {
	uint32_t hash, variants;
} patterns[SLOTS];

static uint32_t name_hash(const char *name)
{
	uint64_t hash = 1;

	while (*name)
		hash = hash_mix(hash, (unsigned char)*name++);
	return hash_u64(hash) ?: 1;
}

/* NULL if it is new, and is not to be added or cannot be. */
static const char *name_find(const char *name, bool add)
{
	uint32_t added = 0;

	for (uint32_t at = name_hash(name);; at++) {
		uint32_t index = load_acquire(&slots[at % SLOTS]);

		if (!index && !added) {
			if (!add || load_relaxed(&name_count) >= MAX_NAMES ||
			    (added = fetch_add(&name_count, 1) + 1) > MAX_NAMES)
				return NULL;
			memcpy(names[added - 1], name, strlen(name) + 1);
		}
		if (!index && compare_swap(&slots[at % SLOTS], &index, added))
			return names[added - 1];
		if (!strcmp(names[index - 1], name))
			return names[index - 1];
	}
}

static bool is_digit(char character)
{
	return character >= '0' && character <= '9';
}

/*
 * Copies @text with '#' in place of numbers: of every number with @all, and otherwise only of those
 * that follow an equals sign.
 */
static void name_fold(char name[REGION_NAME_SIZE], const char *text, bool all)
{
	char before = '\0';
	size_t length = 0;

	while (*text && length < REGION_NAME_SIZE - 1) {
		if (is_digit(*text) && (all || before == '=')) {
			while (is_digit(*text))
				text++;
			before = name[length++] = '#';
			continue;
		}
		if (*text != ' ')
			before = *text;
		name[length++] = *text++;
	}
	name[length] = '\0';
}

static bool pattern_has_room(const char *pattern)
{
	uint32_t hash = name_hash(pattern);

	for (uint32_t i = 0; i < SLOTS; i++) {
		struct pattern *slot = &patterns[(hash + i) % SLOTS];
		uint32_t held = 0;

		if (compare_swap(&slot->hash, &held, hash) || held == hash)
			return load_relaxed(&slot->variants) < MAX_VARIANTS &&
			       fetch_add(&slot->variants, 1) < MAX_VARIANTS;
	}
	return false;
}

const char *range_name(const char *text, bool fold)
{
	char name[REGION_NAME_SIZE], pattern[REGION_NAME_SIZE];
	const char *known;

	if (!text || !*text)
		return UNNAMED;
	if (!fold) {
		*(char *)mempcpy(name, text, strnlen(text, sizeof(name) - 1)) = '\0';
		return name_find(name, true) ?: OTHER_NAMES;
	}
	name_fold(name, text, false);
	known = name_find(name, false);
	if (known)
		return known;
	name_fold(pattern, text, true);
	return name_find(pattern_has_room(pattern) ? name : pattern, true) ?: OTHER_NAMES;
}

/* To UTF-8, whatever the program's locale. */
const char *range_name_wide(const wchar_t *text, bool fold)
{
	char name[REGION_NAME_SIZE];
	size_t length = 0;

	for (; text && *text && length + 4 < sizeof(name); text++) {
		uint32_t point = MIN((uint32_t)*text, 0x10ffff);
		int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);

		name[length++] = (char)((more ? 0xff80 >> more : 0) | point >> 6 * more);
		while (more--)
			name[length++] = (char)(0x80 | (point >> 6 * more & 0x3f));
	}
	name[length] = '\0';
	return range_name(name, fold);
}
