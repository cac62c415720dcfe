// SPDX-License-Identifier: MIT
#include "formats/export/chrome_copy.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "formats/dialect.h"
#include "formats/export/number_writer.h"
#include "formats/json.h"
#include "model/redact.h"

/* Ids that we have to invent start here, above any real pid or tid and any of our own tracks. */
#define FIRST_SPARE_ID 1000000000U
/* Viewers hold numbers as doubles, which represent every integer only up to this. */
#define EXACT_LIMIT (1LL << 53)

struct copy {
	struct chrome_copies *copies;
	const struct chrome_original *original;
	struct table ids; /* the new id plus one, by a hash of the original pid or tid */
	struct bytes text, redacted;
	struct number_writer numbers;
};

static void put_bytes(struct copy *copy, const void *data, size_t size)
{
	if (size > NUMBER_WRITER_ROOM / 2) {
		number_writer_flush(&copy->numbers);
		fwrite(data, 1, size, copy->numbers.out);
	} else if (size) {
		memcpy(copy->numbers.buffer + copy->numbers.used, data, size);
		copy->numbers.used += size;
	}
	number_writer_make_room(&copy->numbers);
}

/* Gives @json itself if it holds no URL, and otherwise a copy that lasts until the next call. */
static const void *without_secrets(struct copy *copy, const void *json, size_t *size)
{
	struct bytes *out = &copy->redacted;

	if (!redact_is_needed(json, *size))
		return json;
	if (array_reserve(out->data, out->capacity, REDACT_GROWTH * *size + 1)) {
		copy->text.failed = true;
		*size = 0;
		return json;
	}
	*size = redact_text((char *)out->data, out->capacity, json, *size, REDACT_JSON);
	return out->data;
}

static void put_json(struct copy *copy, const void *json, size_t size)
{
	json = without_secrets(copy, json, &size);
	put_bytes(copy, json, size);
}

static void put_string(struct copy *copy, const char *text, size_t length)
{
	copy->text.size = 0;
	json_append(&copy->text, text, length);
	put_json(copy, copy->text.data, copy->text.size);
}

static void put_opening(struct copy *copy)
{
	number_writer_make_room(&copy->numbers);
	number_writer_text(&copy->numbers, copy->copies->started ? ",\n{" : "\n{");
	copy->copies->started = true;
}

static void put_id(struct copy *copy, const char *member, uint32_t id)
{
	number_writer_text(&copy->numbers, member);
	number_writer_unsigned(&copy->numbers, id);
}

/* Begin a metadata event that names a process or thread. The caller closes its "args" and it. */
static void put_name(struct copy *copy, const char *what, uint32_t pid, uint32_t tid,
		     const char *name)
{
	put_opening(copy);
	number_writer_text(&copy->numbers, "\"ph\":\"M\",\"name\":\"");
	number_writer_text(&copy->numbers, what);
	put_id(copy, "\",\"pid\":", pid);
	put_id(copy, ",\"tid\":", tid);
	number_writer_text(&copy->numbers, ",\"args\":{\"name\":");
	put_string(copy, name, strlen(name));
}

/*
 * Name a process in an export of several traces. The event also has the pipeline and module that a
 * report on those traces would give it, so that a report on the export agrees.
 */
static void put_origin(struct copy *copy, uint32_t pid, const char *pipeline, const char *module)
{
	const char *label = copy->original->label;
	char whole[3 * NAMES_MAX_LENGTH + 3];

	snprintf(whole, sizeof(whole), "%s/%s%s%s", label, pipeline ?: "", pipeline ? "/" : "",
		 module);
	put_name(copy, "process_name", pid, 0, whole);
	snprintf(whole, sizeof(whole), "%s/%s", label, pipeline ?: CHROME_PIPELINE);
	number_writer_text(&copy->numbers, ",\"pipeline\":");
	put_string(copy, whole, strlen(whole));
	number_writer_text(&copy->numbers, ",\"module\":");
	put_string(copy, module, strlen(module));
	number_writer_text(&copy->numbers, "}}");
}

/*
 * When a pid or tid is replaced by a spare number, its original text becomes its name, unless the
 * trace gives it a different name.
 */
static void put_text_id(struct copy *copy, const char *what, uint32_t pid, uint32_t tid,
			const struct span_label *label, const char *text)
{
	if (label && strcmp(label->name, text) != 0)
		return;
	put_name(copy, what, pid, tid, text);
	number_writer_text(&copy->numbers, "}}");
}

/* The id itself if it is a plain number, and otherwise negative. */
static int64_t plain_id(const char *text)
{
	int64_t id;

	if (text[strspn(text, "0123456789")] || (text[0] == '0' && text[1]) ||
	    !chrome_decimal(text, 0, &id))
		return -1;
	return id < FIRST_SPARE_ID ? id : -1;
}

static int64_t copy_pid(struct copy *copy, const char *text)
{
	const struct chrome_original *original = copy->original;
	struct chrome_copies *copies = copy->copies;
	uint64_t hash = spans_process_hash(text);
	int64_t pid = (int64_t)(uintptr_t)table_get(&copy->ids, hash) - 1;
	const struct span_label *label;

	if (pid >= 0)
		return pid;
	pid = plain_id(text);
	if (pid < 0 || (copies->own && pid < FIRST_PID + NAMES_MAX_STAGES) ||
	    table_get(&copies->pids, pid))
		pid = FIRST_SPARE_ID + copies->spare_ids++;
	if (table_put(&copies->pids, pid, copies) ||
	    table_put(&copy->ids, hash, (void *)(uintptr_t)(pid + 1)))
		return -ENOMEM;
	label = spans_label(&original->file->spans.processes, hash);
	if (original->label)
		put_origin(copy, pid, label ? label->pipeline : NULL, label ? label->name : text);
	else if (pid >= FIRST_SPARE_ID && !(label && label->pipeline))
		put_text_id(copy, "process_name", pid, 0, label, text);
	return pid;
}

/*
 * Reserve @tid for the current trace. Returns it, or -1 if it is not free. Perfetto identifies a
 * thread by its tid alone, so merged traces cannot share one. The exception is zero, which stands
 * for the process.
 */
static int64_t claim_tid(struct copy *copy, int64_t tid)
{
	struct chrome_copies *copies = copy->copies;
	const void *owner = table_get(&copies->tids, tid);

	if (tid <= 0 || !copies->merged || owner == copy->original)
		return tid;
	if (owner || (tid >= TRACER_TID && tid < copies->own_tids_end))
		return -1;
	return table_put(&copies->tids, tid, (void *)copy->original) ? -1 : tid;
}

static int64_t copy_tid(struct copy *copy, const char *pid_text, uint32_t pid, const char *text)
{
	int64_t tid = claim_tid(copy, plain_id(text));
	uint64_t hash;

	if (tid >= 0)
		return tid;
	hash = hash_text(spans_process_hash(pid_text), text);
	tid = (int64_t)(uintptr_t)table_get(&copy->ids, hash) - 1;
	if (tid >= 0)
		return tid;
	tid = FIRST_SPARE_ID + copy->copies->spare_ids++;
	if (table_put(&copy->ids, hash, (void *)(uintptr_t)(tid + 1)))
		return -ENOMEM;
	put_text_id(copy, "thread_name", pid, tid,
		    spans_label(&copy->original->file->spans.threads, hash), text);
	return tid;
}

/*
 * Write the id that links flow or async events. In a merge it is hashed with its file's number, so
 * that ids from different files stay apart. A number that is too large for a double is written as a
 * string, which viewers read as hexadecimal.
 */
static void put_link(struct copy *copy, const struct chrome_event *event, enum chrome_field field)
{
	const struct chrome_value *value = &event->values[field];
	uint64_t number = hash_text(copy->original->number, value->text);
	int64_t plain = 0;
	char text[32];

	/* A counter's id is not hashed: it is part of its name, and is local to its process. */
	if (!copy->copies->merged || *chrome_text(event, CHROME_ph) == 'C') {
		if (value->is_string) {
			put_string(copy, value->text, value->length);
			return;
		}
		if (value->length < 16 || (chrome_integer(event, field, &plain) &&
					   plain > -EXACT_LIMIT && plain < EXACT_LIMIT)) {
			put_bytes(copy, value->text, value->length);
			return;
		}
		number = plain ? (uint64_t)plain : number;
	}
	snprintf(text, sizeof(text), "\"0x%" PRIx64 "\"", number);
	number_writer_text(&copy->numbers, text);
}

static void put_links(struct copy *copy, const struct chrome_event *event)
{
	static const char *const forms[] = { ",\"id\":", ",\"id2\":{\"local\":",
					     ",\"id2\":{\"global\":" };

	if (chrome_has(event, CHROME_id)) {
		number_writer_text(&copy->numbers, forms[event->id_form]);
		put_link(copy, event, CHROME_id);
		number_writer_text(&copy->numbers, event->id_form == CHROME_ID_PLAIN ? "" : "}");
	}
	if (chrome_has(event, CHROME_bind_id)) {
		number_writer_text(&copy->numbers, ",\"bind_id\":");
		put_link(copy, event, CHROME_bind_id);
	}
}

static bool is_wanted(const struct chrome_original *original, const struct chrome_event *event,
		      bool timed, int64_t time)
{
	char phase = *chrome_text(event, CHROME_ph);

	if (!phase || chrome_is_own(event) || chrome_is_cnstream(event))
		return false;
	if (phase == 'M')
		return !original->label ||
		       strcmp(chrome_text(event, CHROME_name), "process_name") != 0;
	if (!chrome_is_span(event))
		return !timed || (time > original->others.from && time <= original->others.to);
	/* The file may have grown since it was read. */
	return timed && event->index < original->file->event_count &&
	       (!original->picked || original->picked[event->index / 8] >> event->index % 8 & 1);
}

static int take(void *context, const struct chrome_event *event, struct error *error)
{
	struct copy *copy = context;
	const char *pid_text = spans_id(event, CHROME_pid);
	int64_t time = 0, pid, tid;
	bool timed = chrome_time(event, CHROME_ts, &time);

	time = time_shift(time, copy->original->shift);
	if (!is_wanted(copy->original, event, timed, time))
		return 0;
	pid = copy_pid(copy, pid_text);
	tid = pid < 0 ? pid : copy_tid(copy, pid_text, pid, spans_id(event, CHROME_tid));
	if (tid < 0 || copy->text.failed)
		return error_no_memory(error);
	put_opening(copy);
	put_json(copy, event->rest, event->rest_size);
	if (pid || chrome_has(event, CHROME_pid))
		put_id(copy, ",\"pid\":", pid);
	if (chrome_has(event, CHROME_tid))
		put_id(copy, ",\"tid\":", tid);
	if (timed) {
		number_writer_text(&copy->numbers, ",\"ts\":");
		number_writer_microseconds(&copy->numbers, time);
	}
	put_links(copy, event);
	number_writer_text(&copy->numbers, "}");
	return ferror(copy->numbers.out) ? error_set(error, -EIO, "cannot write the export") : 0;
}

/*
 * Save the other members of the file's outer JSON object. In a merge, each file's members go into
 * an object of their own, since their names would collide.
 */
static void keep_extras(struct copy *copy, const struct bytes *extras)
{
	struct chrome_copies *copies = copy->copies;
	size_t size = extras->size;
	const void *json = without_secrets(copy, extras->data, &size);
	char member[32];

	if (!size)
		return;
	bytes_add(&copies->extras, ",\n", 2);
	if (copies->merged)
		bytes_add(&copies->extras, member,
			  sprintf(member, "\"trace%u\":{", copy->original->number));
	bytes_add(&copies->extras, json, size);
	if (copies->merged)
		bytes_byte(&copies->extras, '}');
}

int chrome_copy(struct chrome_copies *copies, const struct chrome_original *original,
		struct ticker ticker, struct error *error)
{
	struct copy *copy = calloc(1, sizeof(*copy));
	struct bytes extras = { 0 };
	struct chrome_parse parse = { .path = original->path,
				      .ticker = ticker,
				      .take = take,
				      .context = copy,
				      .extras = &extras };
	int status;

	if (!copy)
		return error_no_memory(error);
	copy->copies = copies;
	copy->original = original;
	copy->numbers.out = copies->out;
	status = chrome_parse(&parse, &original->input, error);
	number_writer_flush(&copy->numbers);
	keep_extras(copy, &extras);
	if (!status && (copies->extras.failed || copy->text.failed))
		status = error_no_memory(error);
	free(extras.data);
	free(copy->text.data);
	free(copy->redacted.data);
	table_release(&copy->ids);
	free(copy);
	return status;
}

void chrome_copies_release(struct chrome_copies *copies)
{
	table_release(&copies->pids);
	table_release(&copies->tids);
	free(copies->extras.data);
}
