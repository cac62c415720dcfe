// SPDX-License-Identifier: MIT
/*
 * What --stacks reads of a traced program. The input is taken for a library that the program has
 * mapped, for the stack of a thread in that, for ARM's tables and code, and for Python's lines.
 */
#include "fuzz/target.h"

#if WITH_STACKS
#include "model/clock.h"
#include "source/stacks/arm_rule.h"
#include "source/stacks/python_lines.h"
#include "source/stacks/stack_naming.h"

#define PLACES 48
#define STACK_WORDS 64

static void bytes_try(const uint8_t *data, size_t size)
{
	uint32_t words[8] = { 0 };

	memcpy(words, data + size - MIN(size, sizeof(words)), MIN(size, sizeof(words)));
	arm_rule_from_table(words, ARRAY_SIZE(words), false, &(struct frame_rule){ 0 });
	for (int is_thumb = 0; is_thumb < 2; is_thumb++) {
		arm_rule_from_prologue((const uint8_t *)words, sizeof(words), is_thumb);
		require(arm_rule_find_prologue(data, size, is_thumb) < (ptrdiff_t)size);
	}
	for (unsigned int minor = 9; minor <= 11; minor++)
		python_lines_find(minor, data, size, words[0]);
}

/* Every other word of the stack points into the library, as a return address would. */
static void stacks_try(struct address_space *space, const uint8_t *code, size_t size)
{
	static struct native_stack native;
	struct capture *capture = calloc(1, sizeof(*capture) + STACK_WORDS * sizeof(uintptr_t));
	struct cursor in = { code + size / 2, code + size, false };
	struct stacks stacks = { 0 };

	require(capture);
	capture->size = STACK_WORDS * sizeof(uintptr_t);
	for (size_t i = 0; i < STACK_WORDS; i++) {
		uintptr_t word = (i % 2 ? (uintptr_t)code : 0) + take(&in, 2) % size;

		memcpy(capture->stack + i * sizeof(word), &word, sizeof(word));
	}
	for (size_t i = 0; i < PLACES; i++) {
		capture->registers.values[STACK_PC] = (uintptr_t)code + size * i / PLACES;
		capture->registers.known = REGISTER_BIT(STACK_FP + i % 2) - 1;
		unwinder_run(space, capture, &native);
		require(stack_naming_run(&stacks, &native, NULL) > 0);
	}
	stacks_release(&stacks);
	free(capture);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char path[] = "/tmp/stagetrace-fuzz-XXXXXX";
	struct binaries binaries = { 0 };
	struct address_space space = { .binaries = &binaries, .pid = getpid() };
	int fd = size ? mkstemp(path) : -1;
	void *code;

	if (fd < 0)
		return 0;
	require(write(fd, data, size) == (ssize_t)size);
	bytes_try(data, size);
	code = mmap(NULL, size, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
	require(code != MAP_FAILED);
	address_space_update(&space, clock_now());
	address_space_find(&space, (uintptr_t)code, false);
	unlink(path);
	stacks_try(&space, code, size);
	address_space_release(&space);
	binaries_release(&binaries);
	munmap(code, size);
	close(fd);
	return 0;
}
#else
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	errx(4, "this build has no --stacks");
}
#endif
