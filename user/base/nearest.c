// SPDX-License-Identifier: MIT
#include "base/nearest.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/util.h"

/* The Levenshtein distance, without regard to case. */
static unsigned int edit_distance(const char *wanted, const char *name)
{
	unsigned int row[NEAREST_LENGTH + 1];
	size_t length = strlen(name);

	for (size_t j = 0; j <= length; j++)
		row[j] = j;
	for (size_t i = 0; wanted[i] && i < NEAREST_LENGTH; i++) {
		unsigned int diagonal = row[0]++;

		for (size_t j = 1; j <= length; j++) {
			unsigned int changed = diagonal + (tolower((unsigned char)wanted[i]) !=
							   tolower((unsigned char)name[j - 1]));

			diagonal = row[j];
			row[j] = MIN(changed, MIN(row[j], row[j - 1]) + 1);
		}
	}
	return row[length];
}

void nearest_offer(struct nearest *nearest, const char *name)
{
	unsigned int distance;
	size_t at = 0;

	if (strlen(name) > NEAREST_LENGTH)
		return;
	/*
	 * A name that contains the wanted one, as "ns::run" contains "run", ranks just after a name
	 * that differs by one character.
	 */
	distance = edit_distance(nearest->wanted, name);
	distance = strcasestr(name, nearest->wanted) ? NEAREST_LENGTH + distance :
						       NEAREST_LENGTH * distance;
	for (; at < nearest->count && nearest->best[at].distance <= distance; at++)
		if (!strcmp(nearest->best[at].name, name))
			return;
	if (at == NEAREST_COUNT)
		return;
	nearest->count += nearest->count < NEAREST_COUNT;
	memmove(&nearest->best[at + 1], &nearest->best[at],
		(nearest->count - at - 1) * sizeof(nearest->best[0]));
	memcpy(nearest->best[at].name, name, strlen(name) + 1);
	nearest->best[at].distance = distance;
}

const char *nearest_text(struct nearest *nearest)
{
	char *end = nearest->text;

	*end = '\0';
	for (size_t i = 0; i < nearest->count; i++)
		end = stpcpy(stpcpy(stpcpy(end, i ? ", '" : "'"), nearest->best[i].name), "'");
	return nearest->text;
}
