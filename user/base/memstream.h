/* SPDX-License-Identifier: MIT */
/* A FILE that writes into memory, and reports running out of it. */
#ifndef BASE_MEMSTREAM_H
#define BASE_MEMSTREAM_H

#include <stdio.h>

/*
 * Like open_memstream(), except when memory runs out. There, fclose() succeeds though the text was
 * cut or lost. Here, fclose() fails and sets *@text to NULL. After a success, *@text and *@size are
 * set.
 */
FILE *memstream_open(char **text, size_t *size);

#endif
