/* SPDX-License-Identifier: MIT */
/*
 * A doubly linked list whose links are members of its items. It stands in for <sys/queue.h>, which
 * musl lacks. All zeroes is an empty list, and a list may be moved, since no item points to it.
 */
#ifndef BASE_LIST_H
#define BASE_LIST_H

#include <stdbool.h>
#include <stddef.h>

struct list_link {
	struct list_link *previous, *next;
};

struct list {
	struct list_link *first, *last;
};

static inline bool list_is_empty(const struct list *list)
{
	return !list->first;
}

/* Put @link after @previous, or at the front if that is NULL. */
static inline void list_insert(struct list *list, struct list_link *previous,
			       struct list_link *link)
{
	struct list_link **before = previous ? &previous->next : &list->first;

	*link = (struct list_link){ .previous = previous, .next = *before };
	*(link->next ? &link->next->previous : &list->last) = link;
	*before = link;
}

static inline void list_prepend(struct list *list, struct list_link *link)
{
	list_insert(list, NULL, link);
}

static inline void list_append(struct list *list, struct list_link *link)
{
	list_insert(list, list->last, link);
}

static inline void list_remove(struct list *list, struct list_link *link)
{
	*(list->first == link ? &list->first : &link->previous->next) = link->next;
	*(link->next ? &link->next->previous : &list->last) = link->previous;
}

static inline void *list_item_at(struct list_link *link, size_t offset)
{
	return link ? (char *)link - offset : NULL;
}

/* These give an item of @type whose link is @member, or NULL past either end. */
#define list_item(link, type, member) ((type *)list_item_at(link, offsetof(type, member)))
#define list_first(list, type, member) list_item((list)->first, type, member)
#define list_last(list, type, member) list_item((list)->last, type, member)
#define list_next(item, member) list_item((item)->member.next, __typeof__(*(item)), member)
#define list_previous(item, member) list_item((item)->member.previous, __typeof__(*(item)), member)

/* The body may not remove @item. */
#define list_for_each(list, item, member)                                    \
	for ((item) = list_first(list, __typeof__(*(item)), member); (item); \
	     (item) = list_next(item, member))

#endif
