// SPDX-License-Identifier: MIT
#include "source/bpf/fetch.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"

#ifdef __aarch64__

#define STACK_REGISTER 31
#define FIRST_ON_STACK 0
static const uint8_t argument_registers[] = { 0, 1, 2, 3, 4, 5, 6, 7 };

/* Moves *@text past the name. */
static bool register_parse(const char **text, uint8_t *number)
{
	int length = 0;

	if (!strncmp(*text, "sp", 2)) {
		*number = STACK_REGISTER;
		length = 2;
	} else if (sscanf(*text, "%*1[xw]%2hhu%n", number, &length) != 1 || *number > 30) {
		return false;
	}
	*text += length;
	return true;
}

/* 5, x0, [x0] or [sp, 16] */
static bool operand_parse(struct probe_fetch *fetch, const char *text)
{
	bool memory = *text == '[';
	char *end;

	text += memory;
	if (!register_parse(&text, &fetch->base)) {
		fetch->base = PROBE_NO_REGISTER;
		fetch->constant = strtoll(text, &end, 0);
		return !memory && end != text;
	}
	if (!memory)
		return true;
	fetch->offsets[fetch->steps++] = (int32_t)strtol(text + strspn(text, ", #"), &end, 0);
	return *end == ']';
}

#else

#define STACK_REGISTER 19
#define FIRST_ON_STACK 8
static const uint8_t argument_registers[] = { 14, 13, 12, 11, 9, 8 };

/* In the order of struct pt_regs. */
static const char *const register_names[] = {
	" r15 r15d r15w r15b ", " r14 r14d r14w r14b ",
	" r13 r13d r13w r13b ", " r12 r12d r12w r12b ",
	" rbp ebp bp bpl ",	" rbx ebx bx bl ",
	" r11 r11d r11w r11b ", " r10 r10d r10w r10b ",
	" r9 r9d r9w r9b ",	" r8 r8d r8w r8b ",
	" rax eax ax al ",	" rcx ecx cx cl ",
	" rdx edx dx dl ",	" rsi esi si sil ",
	" rdi edi di dil ",	[STACK_REGISTER] = " rsp esp sp spl ",
};

/* Moves *@text past the name. */
static bool register_parse(const char **text, uint8_t *number)
{
	char name[8], word[12];

	if (sscanf(*text, "%%%7[a-z0-9]", name) != 1)
		return false;
	snprintf(word, sizeof(word), " %s ", name);
	for (size_t i = 0; i < ARRAY_SIZE(register_names); i++) {
		if (register_names[i] && strstr(register_names[i], word)) {
			*number = i;
			*text += 1 + strlen(name);
			return true;
		}
	}
	return false;
}

/* $5, %rdi, -20(%rbp) or 8(%rax,%rdx,4) */
static bool operand_parse(struct probe_fetch *fetch, const char *text)
{
	char *end;

	if (*text == '$') {
		fetch->constant = strtoll(text + 1, &end, 0);
		return end != text + 1;
	}
	if (*text == '%')
		return register_parse(&text, &fetch->base);
	fetch->offsets[fetch->steps++] = (int32_t)strtol(text, &end, 0);
	text = end + 1;
	if (*end != '(' || (*text != ',' && !register_parse(&text, &fetch->base)))
		return false;
	if (*text++ != ',')
		return text[-1] == ')';
	if (!register_parse(&text, &fetch->index))
		return false;
	fetch->scale = *text == ',' ? strtol(text + 1, NULL, 10) : 1;
	return true;
}

#endif

static int fetch_operand(struct probe_fetch *fetch, unsigned int argument, const char *operands)
{
	const char *at = strchr(operands, '@'), *start;
	long size;

	while (at && argument--)
		at = strchr(at + 1, '@');
	if (!at)
		return -ERANGE;
	for (start = at; start > operands && start[-1] != ' ';)
		start--;
	size = strtol(start, NULL, 10);
	if (!size || size < -8 || size > 8 || !operand_parse(fetch, at + 1))
		return -ENOTSUP;
	fetch->size = labs(size);
	fetch->is_signed = size < 0;
	return 0;
}

static void fetch_argument(struct probe_fetch *fetch, unsigned int argument)
{
	if (argument < ARRAY_SIZE(argument_registers)) {
		fetch->base = argument_registers[argument];
		return;
	}
	fetch->base = STACK_REGISTER;
	fetch->offsets[fetch->steps++] =
		FIRST_ON_STACK + 8 * (argument - ARRAY_SIZE(argument_registers));
}

int fetch_compile(struct probe_fetch *fetch, const struct probe_value *value, const char *operands)
{
	int err = 0;

	*fetch = (struct probe_fetch){ .base = PROBE_NO_REGISTER, .index = PROBE_NO_REGISTER };
	if (value->source != VALUE_ARGUMENT)
		return 0;
	if (operands)
		err = fetch_operand(fetch, value->argument, operands);
	else
		fetch_argument(fetch, value->argument);
	if (err)
		return err;
	if (value->depth && fetch->constant)
		return -ENOTSUP;

	for (unsigned int i = 0; i < value->depth; i++)
		fetch->offsets[fetch->steps++] = value->offsets[i];
	if (value->form == VALUE_CHARS && value->depth)
		fetch->constant = fetch->offsets[--fetch->steps];
	if (value->size || value->depth || !fetch->size) {
		fetch->size = value->size ?: 8;
		fetch->is_signed = value->is_signed;
	}
	fetch->is_text = value->form != VALUE_NUMBER;
	return 0;
}
