// SPDX-License-Identifier: MIT
#include "formats/import/chrome_parser.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/json_parser.h"
#include "base/text.h"
#include "base/units.h"
#include "formats/import/gzip_reader.h"
#include "formats/json.h"
#include "store/block.h"

/* Chunks grow with what has been read, so that a small file takes little memory. */
#define FIRST_CHUNK 256
#define CHUNK_SIZE (256u << 10)
#define WORD_SLOTS 256

/* What the next value means, when it is not one of enum chrome_field. */
enum target {
	TARGET_NONE = CHROME_FIELD_COUNT,
	TARGET_ARGS,
	TARGET_ID2,
	TARGET_LOCAL,
	TARGET_GLOBAL,
	TARGET_EVENTS,
	TARGET_EPOCH_NS,
	TARGET_EPOCH_US,
};

/* The object in which a key stands. */
enum place {
	IN_OTHER,
	IN_FILE,
	IN_EVENT,
	IN_ARGS,
	IN_ID2,
};

static const struct word {
	const char *text;
	uint8_t length, place, target;
} words[] = {
#define WORD(text, place, target) { text, sizeof(text) - 1, place, target },
#define MEMBER(name) WORD(#name, IN_EVENT, CHROME_##name)
#define ARGUMENT(name) WORD(#name, IN_ARGS, CHROME_ARG_##name)
	/* clang-format off */
	CHROME_MEMBERS(MEMBER)
	CHROME_ARGUMENTS(ARGUMENT)
	WORD("avg ms", IN_ARGS, CHROME_ARG_avg_ms)
	WORD("args", IN_EVENT, TARGET_ARGS)
	WORD("id2", IN_EVENT, TARGET_ID2)
	WORD("local", IN_ID2, TARGET_LOCAL)
	WORD("global", IN_ID2, TARGET_GLOBAL)
	WORD("traceEvents", IN_FILE, TARGET_EVENTS)
	WORD("baseTimeNanoseconds", IN_FILE, TARGET_EPOCH_NS) /* PyTorch */
	WORD("beginningOfTime", IN_FILE, TARGET_EPOCH_US) /* clang */
	/* clang-format on */
};

struct parser {
	struct chrome_parse *parse;
	struct error *error;
	int status;
	struct json_parser json;
	yajl_callbacks callbacks; /* empty while parser_restart() replays brackets */
	const char *literal; /* the rest of a NaN or an Infinity that is being read */
	const struct word *slots[WORD_SLOTS];
	uint64_t base; /* the offset of the chunk */
	bool moved; /* at least one token ended in the chunk */

	int depth;
	int list_depth; /* the depth inside the array of events, or zero outside it */
	uint8_t places[CHROME_MAX_DEPTH + 1];
	bool is_array[CHROME_MAX_DEPTH + 1];
	bool has_key; /* a key has been read, but not yet its value */
	uint8_t target;
	bool started, has_list, is_bare, has_phase;

	struct chrome_event event;
	struct bytes rest;
	struct bytes series;
	size_t series_whole; /* the size of @series, without a key that has no value yet */
	struct bytes *copy; /* where tokens go, or NULL */
	bool comma; /* the next copied token needs a comma before it */
};

static unsigned int word_slot(unsigned int place, const unsigned char *text, size_t length)
{
	return (place * 59 + length * 37 + text[0] * 11 + text[length - 1]) % WORD_SLOTS;
}

static void words_index(struct parser *parser)
{
	for (const struct word *word = words; word < words + ARRAY_SIZE(words); word++) {
		unsigned int slot =
			word_slot(word->place, (const unsigned char *)word->text, word->length);

		while (parser->slots[slot])
			slot = (slot + 1) % WORD_SLOTS;
		parser->slots[slot] = word;
	}
}

static uint8_t word_target(const struct parser *parser, const unsigned char *text, size_t length)
{
	unsigned int place = parser->places[parser->depth];
	const struct word *word;

	if (place == IN_OTHER || !length)
		return TARGET_NONE;
	for (unsigned int slot = word_slot(place, text, length); (word = parser->slots[slot]);
	     slot = (slot + 1) % WORD_SLOTS)
		if (word->length == length && word->place == place &&
		    !memcmp(word->text, text, length))
			return word->target;
	return TARGET_NONE;
}

/* The offset in the file of the current token's last byte. */
static uint64_t position(const struct parser *parser)
{
	return parser->base + MAX(yajl_get_bytes_consumed(parser->json.yajl), 1U) - 1;
}

/* Store @status, and return what a callback of yajl must: zero to stop after an error. */
static int set_status(struct parser *parser, int status)
{
	parser->status = status;
	return !status;
}

static int refuse_as_no_trace(const struct parser *parser)
{
	return error_set(parser->error, -EMEDIUMTYPE,
			 "%s is JSON, but no trace: give an array of Chrome trace events, or an "
			 "object that has one named traceEvents",
			 parser->parse->path);
}

static void copy_token(struct parser *parser, const void *text, size_t length, bool quoted)
{
	if (parser->comma)
		bytes_byte(parser->copy, ',');
	if (quoted)
		json_append(parser->copy, text, length);
	else
		bytes_add(parser->copy, text, length);
	parser->comma = true;
}

/* Choose where a member of an event, or of the outer object, is copied. */
static void copy_choose_target(struct parser *parser)
{
	uint8_t target = parser->target;

	if (parser->places[parser->depth] == IN_FILE)
		parser->copy = target == TARGET_EVENTS ? NULL : parser->parse->extras;
	else if (parser->places[parser->depth] != IN_EVENT)
		return;
	else if ((target >= CHROME_pid && target <= CHROME_bind_id) || target == TARGET_ID2)
		parser->copy = NULL;
	else
		parser->copy = &parser->rest;
	parser->comma = parser->copy && parser->copy->size;
}

/* Whether this is directly within the arguments of what may be a counter. */
static bool in_series(const struct parser *parser)
{
	return parser->places[parser->depth] == IN_ARGS &&
	       (!chrome_has(&parser->event, CHROME_ph) ||
		*chrome_text(&parser->event, CHROME_ph) == 'C');
}

static void series_add(struct parser *parser, const void *text, size_t length)
{
	bytes_add(&parser->series, text, strnlen(text, length));
	bytes_byte(&parser->series, 0);
}

static void series_add_value(struct parser *parser, const void *text, size_t length)
{
	if (!in_series(parser))
		return;
	series_add(parser, text, length);
	parser->series_whole = parser->series.size;
}

static int on_key(void *context, const unsigned char *text, size_t length)
{
	struct parser *parser = context;

	parser->target = word_target(parser, text, length);
	parser->has_key = true;
	if (in_series(parser)) {
		parser->series.size = parser->series_whole;
		series_add(parser, text, length);
	}
	if (!parser->parse->extras)
		return true;
	copy_choose_target(parser);
	if (parser->copy) {
		copy_token(parser, text, length, true);
		bytes_byte(parser->copy, ':');
		parser->comma = false;
	}
	return true;
}

static int keep_value(struct parser *parser, enum chrome_field field, const void *text,
		      size_t length, bool is_string)
{
	struct chrome_value *value = &parser->event.values[field];

	if (array_reserve(value->text, value->capacity, length + 1))
		return set_status(parser, error_no_memory(parser->error));
	memcpy(value->text, text, length);
	value->text[length] = 0;
	value->length = length;
	value->is_string = is_string;
	parser->event.present |= 1ULL << field;
	return true;
}

static void keep_epoch(struct parser *parser, const char *text, size_t length, int power)
{
	char number[32] = "";
	int64_t epoch;

	memcpy(number, text, MIN(length, sizeof(number) - 1));
	if (chrome_decimal(number, power, &epoch) && epoch > 0 && epoch < 1LL << 62)
		parser->parse->epoch = epoch;
}

/*
 * Called when a scalar or an array begins. If it is an element of the array of events, count it as
 * one that is not an object. If no event has come before it, the file is not a trace.
 */
static int count_non_object(struct parser *parser)
{
	if (parser->depth != parser->list_depth)
		return true;
	parser->parse->non_objects++;
	return parser->event.index || set_status(parser, refuse_as_no_trace(parser));
}

static int take_scalar(struct parser *parser, const void *text, size_t length, bool is_string)
{
	uint8_t target = parser->target;

	parser->moved = true;
	parser->has_key = false;
	parser->target = TARGET_NONE;
	if (parser->copy)
		copy_token(parser, text, length, is_string);
	series_add_value(parser, text, length);
	if (target < CHROME_FIELD_COUNT)
		return keep_value(parser, target, text, length, is_string);
	if (target == TARGET_LOCAL || target == TARGET_GLOBAL) {
		parser->event.id_form = target == TARGET_LOCAL ? CHROME_ID_LOCAL : CHROME_ID_GLOBAL;
		return keep_value(parser, CHROME_id, text, length, is_string);
	}
	if (target == TARGET_EPOCH_NS || target == TARGET_EPOCH_US)
		keep_epoch(parser, text, length, target == TARGET_EPOCH_US ? 3 : 0);
	return count_non_object(parser);
}

static int on_null(void *context)
{
	((struct parser *)context)->target = TARGET_NONE;
	return take_scalar(context, "null", strlen("null"), false);
}

static int on_boolean(void *context, int value)
{
	const char *text = value ? "true" : "false";

	return take_scalar(context, text, strlen(text), false);
}

static int on_number(void *context, const char *text, size_t length)
{
	return take_scalar(context, text, length, false);
}

static int on_string(void *context, const unsigned char *text, size_t length)
{
	return take_scalar(context, text, length, true);
}

static int enter(struct parser *parser, enum place place, const char *bracket)
{
	if (parser->depth == CHROME_MAX_DEPTH)
		return set_status(
			parser, error_set(parser->error, -E2BIG,
					  "%s nests deeper than the limit of %d at byte %" PRIu64,
					  parser->parse->path, CHROME_MAX_DEPTH, position(parser)));
	series_add_value(parser, bracket, 1);
	parser->places[++parser->depth] = place;
	parser->is_array[parser->depth] = *bracket == '[';
	parser->has_key = false;
	parser->target = TARGET_NONE;
	parser->started = parser->moved = true;
	if (parser->copy)
		copy_token(parser, bracket, 1, false);
	parser->comma = false;
	return true;
}

static int on_object(void *context)
{
	struct parser *parser = context;
	enum place place = IN_OTHER;

	if (!parser->depth) {
		place = IN_FILE;
	} else if (parser->depth == parser->list_depth) {
		place = IN_EVENT;
		parser->event.offset = position(parser);
		parser->event.present = parser->rest.size = 0;
		parser->series.size = parser->series_whole = 0;
		parser->event.id_form = CHROME_ID_PLAIN;
	} else if (parser->target == TARGET_ARGS || parser->target == TARGET_ID2) {
		place = parser->target == TARGET_ARGS ? IN_ARGS : IN_ID2;
	}
	return enter(parser, place, "{");
}

static int on_array(void *context)
{
	struct parser *parser = context;

	if (!parser->depth || parser->target == TARGET_EVENTS) {
		parser->is_bare = !parser->depth;
		parser->has_list = true;
		parser->list_depth = parser->depth + 1;
	}
	return count_non_object(parser) && enter(parser, IN_OTHER, "[");
}

static int finish_event(struct parser *parser)
{
	struct chrome_event *event = &parser->event;
	int status;

	if (parser->rest.failed || parser->series.failed)
		return error_no_memory(parser->error);
	event->rest = (const char *)parser->rest.data;
	event->rest_size = parser->rest.size;
	event->series = (const char *)parser->series.data;
	event->series_size = parser->series_whole;
	parser->has_phase |= chrome_has(event, CHROME_ph);
	parser->parse->cut_offset = position(parser) + 1;
	status = parser->parse->take(parser->parse->context, event, parser->error);
	event->index++;
	return status;
}

static int leave(struct parser *parser, char bracket)
{
	enum place place = parser->places[parser->depth];

	if (parser->depth-- == parser->list_depth)
		parser->list_depth = 0;
	if (place == IN_EVENT || place == IN_FILE)
		parser->copy = NULL;
	if (parser->copy)
		bytes_byte(parser->copy, bracket);
	parser->comma = parser->moved = true;
	return place != IN_EVENT || set_status(parser, finish_event(parser));
}

static int on_object_end(void *context)
{
	return leave(context, '}');
}

static int on_array_end(void *context)
{
	return leave(context, ']');
}

static const yajl_callbacks callbacks = {
	.yajl_null = on_null,
	.yajl_boolean = on_boolean,
	.yajl_number = on_number,
	.yajl_string = on_string,
	.yajl_start_map = on_object,
	.yajl_map_key = on_key,
	.yajl_end_map = on_object_end,
	.yajl_start_array = on_array,
	.yajl_end_array = on_array_end,
};

static bool parser_replay(struct parser *parser, const char *text)
{
	return !json_parser_push(&parser->json, text, strlen(text));
}

/*
 * yajl cannot continue after an error. So make a new parser, and bring it to the same state by
 * feeding it the brackets that are open and then a dummy value.
 */
static int parser_restart(struct parser *parser)
{
	bool ok;

	json_parser_close(&parser->json);
	parser->callbacks = (yajl_callbacks){ 0 };
	ok = !json_parser_open(&parser->json, &parser->callbacks, parser);
	/*
	 * Accept invalid UTF-8, so that one name in another encoding does not fail the whole trace.
	 */
	if (ok)
		yajl_config(parser->json.yajl, yajl_dont_validate_strings, 1);
	for (int depth = 1; depth <= parser->depth; depth++)
		ok = ok && parser_replay(parser, parser->is_array[depth] ? "[" : "{\"\":");
	ok = ok && (!parser->started || parser_replay(parser, "null"));
	parser->callbacks = callbacks;
	return ok ? 0 : error_no_memory(parser->error);
}

static int refuse_as_malformed(const struct parser *parser)
{
	if (!parser->started)
		return error_set(parser->error, -EMEDIUMTYPE,
				 "%s is not a dump from 'stagetrace record', nor Chrome trace JSON",
				 parser->parse->path);
	return error_set(parser->error, -EBADMSG, "%s is malformed JSON at byte %" PRIu64 ": %s",
			 parser->parse->path, position(parser), parser->json.reason.text);
}

/*
 * Python writes NaN, Infinity and -Infinity, which JSON lacks. If one of those stopped yajl after
 * @used bytes, take it as a string and return true. yajl has consumed its first character.
 */
static bool take_special_number(struct parser *parser, const uint8_t *data, size_t size,
				size_t used)
{
	bool negative = strstr(parser->json.reason.text, "minus");
	const char *text = negative			 ? "-Infinity" :
			   used && data[used - 1] == 'N' ? "NaN" :
							   "Infinity";

	if (!parser->depth || !(parser->has_key || parser->is_array[parser->depth]) ||
	    (negative ? used == size || data[used] != 'I' :
			!used || data[used - 1] != (uint8_t)*text))
		return false;
	parser->literal = text + 1;
	return take_scalar(parser, text, strlen(text), true);
}

/*
 * Continue after a syntax error that real traces have: a comma after the last event, or a NaN or an
 * Infinity.
 */
static int parser_recover(struct parser *parser, const uint8_t *data, size_t size, size_t used)
{
	if (parser->list_depth && parser->depth == parser->list_depth && used &&
	    data[used - 1] == ']')
		leave(parser, ']');
	else if (!take_special_number(parser, data, size, used))
		return parser->status ?: refuse_as_malformed(parser);
	return parser_restart(parser);
}

static int parser_push(struct parser *parser, const uint8_t *data, size_t size)
{
	for (size_t used; size; parser->base += used, data += used, size -= used) {
		int status;

		if (parser->literal && *parser->literal) {
			used = 1;
			if (*data == (uint8_t)*parser->literal++)
				continue;
			return error_set(parser->error, -EBADMSG,
					 "%s is malformed JSON at byte %" PRIu64
					 ": an unknown word",
					 parser->parse->path, parser->base);
		}
		status = json_parser_push(&parser->json, data, size);
		used = status ? yajl_get_bytes_consumed(parser->json.yajl) : size;
		if (status == -EBADMSG)
			status = parser_recover(parser, data, size, used);
		else if (status)
			status = parser->status ?: error_no_memory(parser->error);
		if (status)
			return status;
	}
	return 0;
}

static int check_encoding(struct parser *parser, const uint8_t *data, size_t size)
{
	const char *path = parser->parse->path;

	if (size >= 2 && (!memcmp(data, "\xff\xfe", 2) || !memcmp(data, "\xfe\xff", 2)))
		return error_set(parser->error, -EILSEQ,
				 "%s is UTF-16: convert it with 'iconv -f UTF-16 -t UTF-8'", path);
	if (size >= DUMP_HEADER_SIZE && dump_header_begins(data, size))
		return error_set(parser->error, -EMEDIUMTYPE,
				 "%s is a gzipped dump: unpack it first", path);
	if (size >= 3 && !memcmp(data, TEXT_BYTE_ORDER_MARK, 3))
		parser->base = 3;
	return 0;
}

static int refuse_read(const struct parser *parser, int status)
{
	return error_set(parser->error, status, "cannot read %s: %s", parser->parse->path,
			 status == -EBADMSG ? "its gzip data is damaged" : strerror(-status));
}

/*
 * With each new chunk, yajl rescans an unfinished token from its start. So chunks double in size
 * until the token ends, which keeps a very long string from taking quadratic time.
 */
static int parser_run(struct parser *parser, struct gzip_reader *gzip, uint8_t **chunk)
{
	size_t capacity = 0, stalled = 0, usual = FIRST_CHUNK;

	for (bool first = true;; first = false) {
		size_t wanted = MAX(stalled, usual), skipped;
		ssize_t size;
		int status;

		if (stalled >= CHROME_MAX_TOKEN)
			return error_set(parser->error, -E2BIG,
					 "%s has a value past the limit of %s near byte %" PRIu64,
					 parser->parse->path, units_size(CHROME_MAX_TOKEN).text,
					 parser->base - stalled);
		if (array_reserve(*chunk, capacity, wanted))
			return error_no_memory(parser->error);
		size = gzip_reader_read(gzip, *chunk, wanted);
		if (size <= 0)
			return size ? refuse_read(parser, size) : 0;
		status = first ? check_encoding(parser, *chunk, size) : 0;
		skipped = first ? parser->base : 0;
		parser->moved = false;
		status = status ?: parser_push(parser, *chunk + skipped, size - skipped);
		if (status)
			return status;
		stalled = parser->moved ? 0 : stalled + size;
		usual = MIN(2 * usual, CHUNK_SIZE);
		ticker_tell(&parser->parse->ticker, "Reading JSON", gzip_reader_share(gzip));
	}
}

static int parser_conclude(struct parser *parser, const struct gzip_reader *gzip)
{
	struct chrome_parse *parse = parser->parse;

	if (!parser->started && !gzip_reader_is_cut(gzip)) {
		if (json_parser_push(&parser->json, NULL, 0) == -ENOMEM)
			return error_no_memory(parser->error);
		return parser->status ?:
			       error_set(parser->error, -ENODATA, "%s is empty", parse->path);
	}
	/* A bare array needs no closing bracket. */
	parse->cut = gzip_reader_is_cut(gzip) || parser->depth > (parser->is_bare ? 1 : 0);
	if (parse->cut && !parser->event.index)
		return error_set(parser->error, -EBADMSG,
				 "%s is cut at byte %" PRIu64 ", before its first whole event",
				 parse->path, parser->base);
	if (!parser->has_list || (parser->event.index && !parser->has_phase))
		return refuse_as_no_trace(parser);
	if (parser->list_depth && parser->depth > parser->list_depth)
		parse->cut_offset = parser->event.offset;
	/*
	 * In a file that is cut short, the last of the outer members may be incomplete, so drop
	 * them all.
	 */
	if (parse->extras && parse->cut)
		parse->extras->size = 0;
	return parse->extras && parse->extras->failed ? error_no_memory(parser->error) : 0;
}

int chrome_parse(struct chrome_parse *parse, const struct input_file *input, struct error *error)
{
	struct parser parser = { .parse = parse, .error = error, .target = TARGET_NONE };
	struct gzip_reader *gzip = gzip_reader_new(input);
	uint8_t *chunk = NULL;
	int status;

	if (!gzip)
		return error_no_memory(error);
	words_index(&parser);
	status = parser_restart(&parser);
	status = status ?: parser_run(&parser, gzip, &chunk);
	status = status ?: parser_conclude(&parser, gzip);

	for (size_t i = 0; i < CHROME_FIELD_COUNT; i++)
		free(parser.event.values[i].text);
	json_parser_close(&parser.json);
	free(parser.rest.data);
	free(parser.series.data);
	free(chunk);
	gzip_reader_free(gzip);
	return status;
}
