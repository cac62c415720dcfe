// SPDX-License-Identifier: MIT
#include "formats/export/track_packer.h"

#include <errno.h>
#include <stdlib.h>

#include "base/util.h"

static int track_packer_grow(struct track_packer *packer)
{
	uint32_t capacity = packer->capacity ? 2 * packer->capacity : 1;
	int64_t *tree = calloc(2 * capacity, sizeof(*tree));

	if (!tree)
		return -ENOMEM;
	for (uint32_t i = 0; i < capacity; i++)
		tree[capacity + i] =
			i < packer->capacity ? packer->free_at[packer->capacity + i] : INT64_MIN;
	for (uint32_t i = capacity - 1; i; i--)
		tree[i] = MIN(tree[2 * i], tree[2 * i + 1]);
	free(packer->free_at);
	packer->free_at = tree;
	packer->capacity = capacity;
	return 0;
}

int track_packer_place(struct track_packer *packer, int64_t begin, int64_t end, uint32_t limit)
{
	uint32_t node = 1, lane;
	int64_t *tree;

	if ((!packer->capacity || packer->free_at[1] > begin) && track_packer_grow(packer))
		return -ENOMEM;
	tree = packer->free_at;
	while (node < packer->capacity)
		node = 2 * node + (tree[2 * node] > begin);
	lane = node - packer->capacity;
	if (lane == packer->count && lane >= limit)
		return -ENOSPC;
	packer->count += lane == packer->count;

	/*
	 * An arrow finds its slice by the start time, so even a slice of no length occupies 1 ns.
	 */
	tree[node] = MAX(end, begin + 1);
	while (node /= 2)
		tree[node] = MIN(tree[2 * node], tree[2 * node + 1]);
	return (int)lane;
}

void track_packer_release(struct track_packer *packer)
{
	free(packer->free_at);
}
