// SPDX-License-Identifier: MIT
/* Python's functions, read from a made-up interpreter in this process, and put into a stack. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "kselftest_harness.h"
#include "source/stacks/stack_naming.h"

#define ASCII_STATE 0x64

struct object {
	char bytes[512];
};

FIXTURE(python)
{
	struct object runtime, interpreter, state, frame, code, type, name, file;
	struct python_reader reader;
};

static void word_set(struct object *object, size_t offset, const void *value)
{
	memcpy(object->bytes + offset, &value, sizeof(value));
}

static void text_set(struct object *object, const struct python_layout *layout, const char *text)
{
	word_set(object, 2 * sizeof(void *), (void *)strlen(text));
	object->bytes[4 * sizeof(void *)] = ASCII_STATE;
	memcpy(object->bytes + layout->ascii_start, text, strlen(text));
}

/* Its one thread is in detect(). */
FIXTURE_SETUP(python)
{
	const struct python_layout *layout = python_layout_find(10);

	self->reader.runtime = (struct python_runtime){ layout, (uintptr_t)&self->runtime };
	word_set(&self->runtime, layout->first_interpreter, &self->interpreter);
	word_set(&self->interpreter, layout->first_thread, &self->state);
	word_set(&self->state, layout->thread_interpreter, &self->interpreter);
	word_set(&self->state, layout->thread_frame, &self->frame);
	word_set(&self->frame, layout->frame_code, &self->code);
	word_set(&self->code, sizeof(void *), &self->type);
	word_set(&self->type, 3 * sizeof(void *), "code");
	word_set(&self->code, layout->code_name, &self->name);
	word_set(&self->code, layout->code_file, &self->file);
	text_set(&self->name, layout, "detect");
	text_set(&self->file, layout, "app.py");
}

FIXTURE_TEARDOWN(python)
{
	python_reader_release(&self->reader);
}

static struct python_stack *main_read(struct python_reader *reader)
{
	return python_stack_read(reader, &(struct python_thread){ getpid(), getpid(), true });
}

TEST_F(python, the_strings_in_a_tuple_are_not_taken_for_a_functions_names)
{
	word_set(&self->type, 3 * sizeof(void *), "tuple");
	EXPECT_EQ(NULL, main_read(&self->reader));
}

TEST_F(python, a_stack_gets_pythons_functions_only_if_it_may_lead_through_the_interpreter)
{
	struct python_stack *python = main_read(&self->reader);
	struct native_stack native = { .count = 1 };
	struct stacks stacks = { 0 };
	struct code_site site = { 0 };
	int stack;

	ASSERT_NE(NULL, python);
	site.function = stacks_function(&stacks, (struct function_name){ "paint", "app" });
	native.frames->site = &site;
	stack = stack_naming_run(&stacks, &native, python);
	EXPECT_STREQ("detect", stacks_innermost(&stacks, stacks_at(&stacks, stack)->caller)->name);
	native.is_whole = true;
	stack = stack_naming_run(&stacks, &native, python);
	EXPECT_EQ(1, stacks_at(&stacks, stack)->depth);
	stacks_release(&stacks);
	free(python);
}

TEST_HARNESS_MAIN
