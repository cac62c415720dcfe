// SPDX-License-Identifier: MIT
#include "source/elf/demangle.h"

#include <string.h>

#define ANONYMOUS "(anonymous namespace)::"
#define OPERATOR "::operator"
#define MAX_SYMBOL 1024

/* The C++ ABI's own, from libsupc++. */
char *__cxa_demangle(const char *symbol, char *buffer, size_t *length, int *status);

char *demangle(const char *symbol)
{
	int status;

	if (strncmp(symbol, "_Z", 2) != 0 || strlen(symbol) > MAX_SYMBOL)
		return NULL;
	return __cxa_demangle(symbol, NULL, NULL, &status);
}

void demangle_shorten(char *name)
{
	const char *from = name;
	char *to = name;
	int depth = 0;

	while (*from && (depth || *from != '(' || !strncmp(from, ANONYMOUS, strlen(ANONYMOUS)))) {
		size_t length = 1;

		if (!strncmp(from, ANONYMOUS, strlen(ANONYMOUS))) {
			from += strlen(ANONYMOUS);
			continue;
		}
		if (!depth && !strncmp(from, OPERATOR, strlen(OPERATOR)) && from[strlen(OPERATOR)])
			length = strlen(OPERATOR) + 1 + strcspn(from + strlen(OPERATOR) + 1, "(");
		if (*from == '<' || *from == '[')
			depth++;
		else if (depth)
			depth -= *from == '>' || *from == ']';
		else if (*from == ' ') /* What came before was a template's return type. */
			to = name;
		else
			to = (char *)memmove(to, from, length) + length;
		from += length;
	}
	*to = '\0';
}
