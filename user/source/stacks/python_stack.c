// SPDX-License-Identifier: MIT
#include "source/stacks/python_stack.h"

#include <stdlib.h>
#include <string.h>

#include "base/proc_memory.h"
#include "base/util.h"
#include "model/clock.h"
#include "source/stacks/python_lines.h"

/* Enough for the members that are needed of a thread state, a frame or a code object. */
#define STRUCT_SIZE 256
#define MAX_THREADS 1024
#define MAX_CODES 4096
#define MAX_LINE_TABLE 16384
#define MAX_TEXT 255
/* How far up the stack of the GIL's holder the program's own code is looked for. */
#define HOLDER_FRAMES 24
/* From 3.12, frames with this owner or a higher one only mark where native code has called in. */
#define OWNER_NATIVE 3
#define OWNER_GENERATOR 1
#define MOST_TRIES 4
/* The pointer to the GIL's holder lies within this many words before its condition variables. */
#define GIL_WORDS 32
/* Every object starts with two words. In one that has a length, the length comes next. */
#define TYPE_OFFSET sizeof(uintptr_t)
#define TYPE_NAME_OFFSET (3 * sizeof(uintptr_t))
#define LENGTH_OFFSET (2 * sizeof(uintptr_t))
#define TEXT_STATE_OFFSET (4 * sizeof(uintptr_t))
#define TEXT_KIND(state) ((state) >> 2 & 7)
#define TEXT_COMPACT (1 << 5)
#define TEXT_ASCII (1 << 6)

struct view {
	unsigned char bytes[STRUCT_SIZE];
};

struct code {
	uint64_t identity; /* tells it from an earlier code object at the same address */
	int32_t first_line;
	char name[MAX_TEXT + 1], file[MAX_TEXT + 1];
	size_t table_size;
	uint8_t table[];
};

struct state {
	uintptr_t address, id;
};

/* The state of one python_stack_read(). */
struct reading {
	struct python_reader *reader;
	const struct python_layout *layout;
	pid_t any_thread; /* any thread of the process */
	struct state states[MAX_THREADS];
	size_t state_count;
	bool has_states;
	bool may_retry;
};

/* A struct may be shorter than STRUCT_SIZE, so a read that ends early is padded with zeroes. */
static bool view_read(const struct reading *reading, uintptr_t address, struct view *view)
{
	*view = (struct view){ 0 };
	return proc_memory_read_directly(reading->any_thread, address, view, sizeof(*view));
}

/* Zero if it cannot be read. */
static uintptr_t word_read(const struct reading *reading, uintptr_t address)
{
	uintptr_t word;

	return proc_memory_read_directly(reading->any_thread, address, &word, sizeof(word)) ==
			       sizeof(word) ?
		       word :
		       0;
}

static uintptr_t view_word(const struct view *view, size_t offset)
{
	uintptr_t word;

	memcpy(&word, view->bytes + offset, sizeof(word));
	return word;
}

static int32_t view_int(const struct view *view, size_t offset)
{
	int32_t value;

	memcpy(&value, view->bytes + offset, sizeof(value));
	return value;
}

static char *utf8_put(char *to, uint32_t code)
{
	int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

	*to++ = (char)(more ? 0xff80 >> more | code >> 6 * more : code);
	while (more--)
		*to++ = (char)(0x80 | (code >> 6 * more & 0x3f));
	return to;
}

/* If a string is too long its end is kept, since that has the name of the file or the method. */
static bool text_read(const struct reading *reading, uintptr_t address, char text[MAX_TEXT + 1])
{
	unsigned char units[MAX_TEXT];
	size_t length, kept, width;
	struct view view;
	uint8_t state;

	if (!view_read(reading, address, &view))
		return false;
	state = view.bytes[TEXT_STATE_OFFSET];
	width = TEXT_KIND(state);
	length = view_word(&view, LENGTH_OFFSET);
	if (!(state & TEXT_COMPACT) || (width != 1 && width != 2 && width != 4) || !length)
		return false;
	kept = MIN(length, state & TEXT_ASCII && width == 1 ? MAX_TEXT : MAX_TEXT / 4);
	address += state & TEXT_ASCII ? reading->layout->ascii_start : reading->layout->text_start;
	if (proc_memory_read_directly(reading->any_thread, address + (length - kept) * width, units,
				      kept * width) != kept * width)
		return false;
	for (size_t i = 0; i < kept; i++) {
		uint32_t code = 0;

		memcpy(&code, units + i * width, width);
		if (!code || code > (state & TEXT_ASCII ? 0x7fU : 0x10ffffU))
			return false;
		text = utf8_put(text, code);
	}
	*text = '\0';
	return true;
}

static struct code *code_read(const struct reading *reading, const struct view *view)
{
	const struct python_layout *layout = reading->layout;
	uintptr_t table = view_word(view, layout->code_lines);
	size_t size = word_read(reading, table + LENGTH_OFFSET);
	struct code *code;

	size = MIN(size, MAX_LINE_TABLE);
	code = malloc(sizeof(*code) + size);
	if (!code || !text_read(reading, view_word(view, layout->code_name), code->name) ||
	    !text_read(reading, view_word(view, layout->code_file), code->file)) {
		free(code);
		return NULL;
	}
	code->first_line = view_int(view, layout->code_first_line);
	code->table_size = proc_memory_read_directly(
		reading->any_thread, table + layout->bytes_start, code->table, size);
	return code;
}

/*
 * A frame that has just returned is overwritten by the next one's variables. If one of those were
 * taken for code, the program's data would get into the dump as the name of a function.
 */
static bool object_is_code(const struct reading *reading, const struct view *object)
{
	uintptr_t type = view_word(object, TYPE_OFFSET);
	char name[sizeof("code")] = "";

	if (!reading->reader->code_type) {
		proc_memory_read_directly(reading->any_thread,
					  word_read(reading, type + TYPE_NAME_OFFSET), name,
					  sizeof(name));
		reading->reader->code_type = memcmp(name, "code", sizeof(name)) != 0 ? 0 : type;
	}
	return type && type == reading->reader->code_type;
}

/* The result lasts until the next call. */
static const struct code *code_find(const struct reading *reading, uintptr_t address)
{
	const struct python_layout *layout = reading->layout;
	struct table *codes = &reading->reader->codes;
	struct code *code = table_get(codes, address);
	uint64_t identity;
	struct view view;

	if (!view_read(reading, address, &view) || !object_is_code(reading, &view))
		return NULL;
	identity =
		hash_mix(view_word(&view, layout->code_name), view_word(&view, layout->code_file));
	identity = hash_mix(identity, view_word(&view, layout->code_lines));
	identity = hash_mix(identity, view_int(&view, layout->code_first_line));
	if (code && code->identity == identity)
		return code;
	free(table_remove(codes, address));
	if (codes->count >= MAX_CODES)
		table_free_all(codes);
	code = code_read(reading, &view);
	if (!code || table_put(codes, address, code)) {
		free(code);
		return NULL;
	}
	code->identity = identity;
	return code;
}

static void states_list(struct reading *reading)
{
	const struct python_layout *layout = reading->layout;
	uintptr_t interpreter, address;
	struct view view;

	if (reading->has_states)
		return;
	reading->has_states = true;
	interpreter =
		word_read(reading, reading->reader->runtime.address + layout->first_interpreter);
	address = interpreter ? word_read(reading, interpreter + layout->first_thread) : 0;
	for (; reading->state_count < MAX_THREADS && view_read(reading, address, &view) &&
	       view_word(&view, layout->thread_interpreter) == interpreter;
	     address = view_word(&view, layout->thread_next))
		reading->states[reading->state_count++] =
			(struct state){ address, view_word(&view, layout->thread_id) };
}

/*
 * Before 3.11 a thread state has only its pthread_t, and not the kernel's id. A pthread_t points to
 * the top of its thread's stack, so it is the right one if there is no guard page between the stack
 * pointer and it. The main thread's state is the oldest.
 */
static const struct state *state_by_stack(const struct reading *reading,
					  const struct python_thread *thread)
{
	const struct state *end = reading->states + reading->state_count, *best = NULL;
	unsigned char byte;

	if (thread->is_main)
		return reading->state_count ? end - 1 : NULL;
	for (const struct state *state = reading->states; state < end; state++)
		if (state->id > thread->sp && (!best || state->id < best->id))
			best = state;
	for (uintptr_t at = thread->sp; best && at < best->id; at += 4096)
		if (at - thread->sp > (1 << 20) ||
		    !proc_memory_read_directly(reading->any_thread, at, &byte, 1))
			return NULL;
	return best;
}

/*
 * The cached address is checked each time, since a thread that native code has started gets a new
 * state for each call into Python.
 */
static bool state_find(struct reading *reading, const struct python_thread *thread,
		       struct view *view, uintptr_t *address)
{
	struct table *states = &reading->reader->states;
	const struct state *found = NULL;

	*address = (uintptr_t)table_get(states, thread->own_id);
	if (view_read(reading, *address, view) &&
	    view_word(view, reading->layout->thread_id) == thread->own_id &&
	    view_word(view, reading->layout->thread_frame))
		return true;
	states_list(reading);
	if (reading->layout->minor < 11)
		found = state_by_stack(reading, thread);
	for (size_t i = 0; reading->layout->minor >= 11 && !found && i < reading->state_count; i++)
		if (reading->states[i].id == thread->own_id)
			found = &reading->states[i];
	/* After a fork, the state of the only thread may still have its parent's id. */
	if (!found && thread->is_main && reading->state_count)
		found = &reading->states[reading->state_count - 1];
	if (!found)
		return false;
	*address = found->address;
	if (states->count >= MAX_THREADS)
		table_release(states);
	if (found->id == thread->own_id)
		table_put(states, thread->own_id, (void *)found->address);
	return view_read(reading, found->address, view);
}

static uintptr_t state_frame(const struct reading *reading, const struct view *state)
{
	const struct python_layout *layout = reading->layout;
	uintptr_t frame = view_word(state, layout->thread_frame);

	if (frame && (layout->minor == 11 || layout->minor == 12))
		return word_read(reading, frame + layout->current_frame);
	return frame;
}

static char *text_keep(char **room, const char *text)
{
	char *kept = *room;

	*room = stpcpy(kept, text) + 1;
	return kept;
}

/* The strings go to *@room. */
static bool frame_name(const struct reading *reading, const struct view *frame,
		       struct function_name *function, char **room)
{
	const struct python_layout *layout = reading->layout;
	/* From 3.14 the low bits are a tag. */
	uintptr_t address = view_word(frame, layout->frame_code) & ~(uintptr_t)3;
	const struct code *code = code_find(reading, address);
	intptr_t position;

	if (!code)
		return false;
	if (layout->minor >= 11)
		position = (intptr_t)(view_word(frame, layout->frame_position) - address -
				      layout->code_start);
	else
		position = (intptr_t)((uintptr_t)view_int(frame, layout->frame_position)
				      << (layout->minor == 10));
	function->name = text_keep(room, code->name);
	function->file = text_keep(room, code->file);
	function->line = code->first_line;
	if (position >= 0)
		function->line +=
			python_lines_find(layout->minor, code->table, code->table_size, position);
	function->line = MAX((int32_t)function->line, 1);
	return true;
}

/* Gives how many it has read, which is zero if the chain broke. */
static size_t frames_read(const struct reading *reading, uintptr_t address,
			  struct python_frame *frames, size_t most, char **room)
{
	const struct python_layout *layout = reading->layout;
	size_t count = 0;
	struct view view;

	for (size_t steps = 0; address && count < most; steps++) {
		uint8_t entry;

		if (steps > 2 * most + 1 || !view_read(reading, address, &view))
			return 0;
		address = view_word(&view, layout->frame_caller);
		entry = view.bytes[layout->frame_entry];
		/* A generator that has just yielded has no caller. 3.11 has the owner after a flag.
		 */
		if (!address && reading->may_retry && layout->minor >= 11 &&
		    view.bytes[layout->frame_entry + (layout->minor == 11)] == OWNER_GENERATOR)
			return 0;
		if (layout->minor >= 12 && entry >= OWNER_NATIVE) {
			if (count)
				frames[count - 1].is_entry = true;
			continue;
		}
		if (!frame_name(reading, &view, &frames[count].function, room))
			return 0;
		frames[count++].is_entry = layout->minor < 11 || (layout->minor == 11 && entry);
	}
	return count;
}

/*
 * The state of the GIL's holder, or zero. Where the GIL lies differs between builds, so it is
 * recognized by a pointer to a thread state just before the @futex that the thread waits on.
 */
static uintptr_t holder_find(struct reading *reading, uintptr_t futex)
{
	uintptr_t words[GIL_WORDS] = { 0 };

	states_list(reading);
	proc_memory_read_directly(reading->any_thread,
				  futex - futex % sizeof(*words) - sizeof(words), words,
				  sizeof(words));
	for (size_t i = GIL_WORDS; i--;)
		for (size_t j = 0; j < reading->state_count; j++)
			if (words[i] == reading->states[j].address)
				return words[i];
	return 0;
}

static void holder_read(const struct reading *reading, const struct view *state,
			struct python_stack *stack, char **room)
{
	struct python_frame frames[HOLDER_FRAMES];
	uintptr_t innermost = state_frame(reading, state);
	size_t count, own = 0;

	if (!frames_read(reading, innermost, frames, 1, room))
		return;
	stack->holder = frames->function;
	if (function_is_own_python(&stack->holder))
		return;
	count = frames_read(reading, innermost, frames, HOLDER_FRAMES - 1, room);
	while (own < count && !function_is_own_python(&frames[own].function))
		own++;
	if (own < count)
		stack->holder_caller = frames[own].function;
}

static void function_move(struct function_name *function, const char *from, const char *to)
{
	if (!function->name)
		return;
	function->name = to + (function->name - from);
	function->file = to + (function->file - from);
}

static struct python_stack *stack_pack(struct python_stack head, const struct python_frame *frames,
				       const char *texts, size_t text_size)
{
	struct python_stack *stack =
		malloc(sizeof(head) + head.count * sizeof(*frames) + text_size);
	char *kept;

	if (!stack)
		return NULL;
	*stack = head;
	kept = memcpy(stack->frames + head.count, texts, text_size);
	function_move(&stack->holder, texts, kept);
	function_move(&stack->holder_caller, texts, kept);
	for (size_t i = 0; i < head.count; i++) {
		stack->frames[i] = frames[i];
		function_move(&stack->frames[i].function, texts, kept);
	}
	return stack;
}

struct python_stack *python_stack_read(struct python_reader *reader,
				       const struct python_thread *thread)
{
	char texts[(PYTHON_MAX_FRAMES + HOLDER_FRAMES) * 2 * (MAX_TEXT + 1)], *room = texts;
	struct python_frame frames[PYTHON_MAX_FRAMES];
	struct python_stack head = { 0 };
	struct reading reading;
	uintptr_t own, other, innermost;
	struct view state;

	reading.reader = reader;
	reading.layout = reader->runtime.layout;
	reading.any_thread = thread->id;
	reading.state_count = reading.has_states = 0;
	if (!reading.layout || !state_find(&reading, thread, &state, &own))
		return NULL;
	/* A function may return just as it is read. */
	for (int tries = 0;
	     tries < MOST_TRIES && !head.count && (!tries || view_read(&reading, own, &state));
	     tries++) {
		room = texts;
		reading.may_retry = tries + 1 < MOST_TRIES;
		innermost = state_frame(&reading, &state);
		head.time = clock_now();
		head.count = frames_read(&reading, innermost, frames, PYTHON_MAX_FRAMES, &room);
	}
	reading.may_retry = false;
	other = thread->futex - reader->runtime.address < reader->runtime.size ?
			holder_find(&reading, thread->futex) :
			0;
	head.waits_for_gil = other;
	if (other && other != own && view_read(&reading, other, &state))
		holder_read(&reading, &state, &head, &room);
	return head.count || other ? stack_pack(head, frames, texts, room - texts) : NULL;
}

void python_reader_release(struct python_reader *reader)
{
	table_free_all(&reader->codes);
	table_release(&reader->states);
	reader->code_type = 0;
}
