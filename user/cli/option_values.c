// SPDX-License-Identifier: MIT
#include "cli/option_values.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/nearest.h"
#include "cli/config.h"
#include "formats/json.h"

#define CONFIG_MAX_ITEMS 1024

void option_values_add(struct option_values *values, const struct option_spec *table)
{
	for (; table && table->name; table++) {
		assert(values->count < OPTIONS_MAX);
		values->entries[values->count++].spec = table;
	}
}

static int index_of(const struct option_values *values, const char *name)
{
	for (int i = 0; name && i < values->count; i++)
		if (!strcmp(name, values->entries[i].spec->name))
			return i;
	return -1;
}

/*
 * Parse @text into the settings, and keep a copy of it. With @join, it is appended to the option's
 * current value after a comma.
 */
static int entry_take(struct option_entry *entry, void *settings, enum option_origin origin,
		      const char *text, bool join, struct error *error)
{
	char *copy;

	if (array_reserve(entry->texts, entry->capacity, entry->count + 1) ||
	    asprintf(&copy, "%s%s%s", join ? entry->texts[0] : "", join ? "," : "", text) < 0)
		return error_no_memory(error);
	if (entry->count && entry->spec->type != OPTION_CUSTOM)
		free(entry->texts[--entry->count]);
	entry->texts[entry->count++] = copy;
	entry->origin = origin;
	return option_set(entry->spec, settings, copy, error);
}

static const char *shown_value(const struct option_spec *spec, const char *text)
{
	return spec->is_secret ? "..." : text;
}

static int take_typed(struct option_values *values, int index, enum option_origin origin,
		      const char *text, struct error *error)
{
	struct option_entry *entry = &values->entries[index];
	struct error cause;
	int status = entry_take(entry, values->settings, origin, text, false, &cause);

	return status ? error_set(error, status, "--%s '%.200s': %s", entry->spec->name,
				  shown_value(entry->spec, text), cause.text) :
			0;
}

int option_values_take(struct option_values *values, int index, const char *text,
		       struct error *error)
{
	return take_typed(values, index, FROM_COMMAND_LINE, text, error);
}

static struct option_entry *entry_of_key(struct option_values *values, const char *key,
					 struct error *error)
{
	char name[NEAREST_LENGTH];
	struct nearest nearest = { .wanted = name };
	int index;

	snprintf(name, sizeof(name), "%s", key + strspn(key, "-"));
	for (char *joint = name; (joint = strchr(joint, '_'));)
		*joint = '-';
	index = index_of(values, name);
	if (index >= 0)
		return &values->entries[index];
	for (int i = 0; i < values->count; i++)
		nearest_offer(&nearest, values->entries[i].spec->name);
	error_set(error, -EINVAL, "unknown key '%.80s'; the nearest is '%s'", key,
		  nearest.best[0].name);
	return NULL;
}

/*
 * Refuse a boolean or a list for an option that takes neither. Otherwise false or ["a", "b"] would
 * be turned into text, and accepted as a file's name.
 */
static int shape_check(const struct option_spec *spec, const struct config_item *item,
		       struct error *error)
{
	if (item->is_boolean && spec->type != OPTION_FLAG)
		return error_set(error, -EINVAL, "%s is no switch: give %s, or null for none",
				 spec->name, spec->value);
	if (item->place && spec->type != OPTION_CUSTOM && !strstr(spec->value ?: "", "..."))
		return error_set(error, -EINVAL, "%s takes one value, not a list", spec->name);
	if (item->place >= CONFIG_MAX_ITEMS)
		return error_set(error, -E2BIG, "%s has more than %d values", spec->name,
				 CONFIG_MAX_ITEMS);
	return 0;
}

static int take_item(void *context, const struct config_item *item, struct error *error)
{
	struct option_values *values = context;
	struct option_entry *entry = entry_of_key(values, item->key, error);
	struct error cause;
	int status;

	if (!entry)
		return -EINVAL;
	if (entry->in_config && !item->place)
		return error_set(error, -EINVAL, "%s is given twice; keep one", entry->spec->name);
	entry->in_config = true;
	if (!item->text || entry->origin == FROM_COMMAND_LINE)
		return 0;
	status = shape_check(entry->spec, item, error);
	if (status)
		return status;
	status = entry_take(entry, values->settings, FROM_CONFIG, item->text,
			    entry->count && entry->spec->type != OPTION_CUSTOM, &cause);
	return status ? error_set(error, status, "%s '%.120s': %s", entry->spec->name,
				  shown_value(entry->spec, item->text), cause.text) :
			0;
}

int option_values_read(struct option_values *values, const char *config, struct error *error)
{
	return config_read(config, take_item, values, error);
}

/* Whether the user gave the option. A flag that was set to off does not count. */
static bool is_given(const struct option_entry *entry)
{
	return entry->origin > FROM_DEFAULT &&
	       (entry->spec->type != OPTION_FLAG || option_parse_boolean(entry->texts[0]));
}

static const char *first_given(const struct option_values *values, const char *const *names)
{
	for (size_t i = 0; i < OPTION_RELATIONS; i++) {
		int index = index_of(values, names[i]);

		if (index >= 0 && is_given(&values->entries[index]))
			return names[i];
	}
	return NULL;
}

static bool lacks_need(const struct option_values *values, const struct option_spec *spec)
{
	return spec->needs[0] && !first_given(values, spec->needs);
}

static int relations_check(const struct option_values *values, const struct option_spec *spec,
			   struct error *error)
{
	const char *conflict = first_given(values, spec->excludes);

	if (conflict)
		return error_set(error, -EINVAL, "give either --%s or --%s, not both", spec->name,
				 conflict);
	if (lacks_need(values, spec))
		return error_set(error, -EINVAL, "--%s needs --%s%s%s", spec->name, spec->needs[0],
				 spec->needs[1] ? " or --" : "", spec->needs[1] ?: "");
	return 0;
}

static int take_default(struct option_values *values, const char *name, const char *text,
			struct error *error)
{
	int index = index_of(values, name);

	if (!text || index < 0 || values->entries[index].origin)
		return 0;
	return take_typed(values, index, FROM_DEFAULT, text, error);
}

int option_values_settle(struct option_values *values, struct error *error)
{
	const struct option_entry *entry, *end = values->entries + values->count;
	int status = 0;

	for (entry = values->entries; !status && entry < end; entry++)
		if (is_given(entry))
			status = relations_check(values, entry->spec, error) ?:
					 take_default(values, entry->spec->implies.name,
						      entry->spec->implies.value, error);
	for (entry = values->entries; !status && entry < end; entry++)
		status = take_default(values, entry->spec->name, entry->spec->initial, error);
	return status;
}

static void entry_print(const struct option_entry *entry, FILE *out)
{
	if (entry->spec->type == OPTION_FLAG) {
		fputs(option_parse_boolean(entry->texts[0]) ? "true" : "false", out);
	} else if (entry->spec->type != OPTION_CUSTOM) {
		json_string(out, entry->texts[0]);
	} else {
		for (size_t i = 0; i < entry->count; i++) {
			fputs(i ? ", " : "[", out);
			json_string(out, entry->texts[i]);
		}
		fputc(']', out);
	}
}

void option_values_print(const struct option_values *values, FILE *out, bool for_dump)
{
	const char *joint = "";

	fputc('{', out);
	for (int i = 0; i < values->count; i++) {
		const struct option_entry *entry = &values->entries[i];

		if (!entry->origin || lacks_need(values, entry->spec) ||
		    (for_dump && entry->spec->is_secret))
			continue;
		fprintf(out, "%s%s\"%s\": ", joint, for_dump ? "" : "\n  ", entry->spec->name);
		entry_print(entry, out);
		joint = ",";
	}
	fputs(for_dump ? "}" : "\n}\n", out);
}

void option_values_release(struct option_values *values)
{
	for (int i = 0; i < values->count; i++) {
		struct option_entry *entry = &values->entries[i];

		while (entry->count)
			free(entry->texts[--entry->count]);
		free(entry->texts);
	}
}
