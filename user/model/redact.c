// SPDX-License-Identifier: MIT
#include "model/redact.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "base/util.h"

#define SEPARATOR "://"
#define SEPARATOR_LENGTH (sizeof(SEPARATOR) - 1)

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

#define TAG_MARK "/~"
#define TAG_DIGITS 6
#define TAG_LENGTH (sizeof(TAG_MARK) - 1 + TAG_DIGITS)
/* The greatest prime of 24 bits. Paths that differ in a run of three digits never share a tag. */
#define TAG_MODULUS 16777213
#define TAG_BASE 257
/* Makes the tags of /cam1 and /cam2 look different at a glance. */
#define TAG_SPREAD 10368889

#define MAX_LABEL 63 /* of a host name, by RFC 1035 */
#define MAX_PORT_DIGITS 5
#define MAX_INDEX_DIGITS 3

/* Bytes that have no terminator. */
struct range {
	const char *at, *end;
};

struct output {
	char *text;
	size_t size, length;
};

static size_t range_length(struct range range)
{
	return range.end - range.at;
}

/* The first byte that is in @set, or with @inside false, that is not. */
static const char *range_find(struct range range, const char *set, bool inside)
{
	while (range.at < range.end && (*range.at && strchr(set, *range.at)) != inside)
		range.at++;
	return range.at;
}

static bool range_has(struct range range, const char *set)
{
	return range_find(range, set, true) != range.end;
}

static bool range_has_only(struct range range, const char *set)
{
	return range_find(range, set, false) == range.end;
}

static void output_add(struct output *out, const char *text, size_t length)
{
	length = MIN(length, out->size - 1 - out->length);
	memcpy(out->text + out->length, text, length);
	out->length += length;
	out->text[out->length] = '\0';
}

static bool is_host_name(struct range name)
{
	for (struct range label = name; label.at < name.end; label.at = label.end + 1) {
		label.end = range_find((struct range){ label.at, name.end }, ".", true);
		if (range_length(label) > MAX_LABEL || !range_has_only(label, LETTERS DIGITS "-_"))
			return false;
		if (label.end == name.end)
			break;
	}
	return true;
}

/* HOST or [IPV6], and perhaps :PORT. The host may be empty, as in udp://:5000. */
static bool is_host_and_port(struct range host)
{
	const char *colon = range_find(host, ":", true);

	if (range_length(host) && *host.at == '[') {
		colon = range_find((struct range){ host.at + 1, host.end }, DIGITS "abcdefABCDEF:.",
				   false);
		if (colon == host.end || *colon++ != ']')
			return false;
	} else if (!is_host_name((struct range){ host.at, colon })) {
		return false;
	}
	return colon == host.end || (*colon == ':' && host.end - colon <= 1 + MAX_PORT_DIGITS &&
				     range_has_only((struct range){ colon + 1, host.end }, DIGITS));
}

static struct range authority_of(struct range url)
{
	return (struct range){ url.at, range_find(url, "/?# ", true) };
}

/*
 * Find the host and the port in @url, which starts after the "://". People leave '/', '?' and '@'
 * in passwords unescaped, so with an '@' in what seems to be the path there are two readings:
 * "admin:12/34@door" could be port 12 of the host admin. If neither reading is certain, this
 * returns false and the host is hidden too.
 */
static bool host_find(struct range url, struct range *host)
{
	struct range authority = authority_of(url);
	const char *at = memrchr(authority.at, '@', range_length(authority));
	const char *later = memchr(authority.end, '@', url.end - authority.end);
	struct range name;

	*host = (struct range){ at ? at + 1 : authority.at, authority.end };
	if (!later)
		return is_host_and_port(*host);
	if (!is_host_and_port(*host)) {
		url.at = later + 1;
		*host = authority_of(url);
		return !range_has(url, "@") && range_has(authority, ":") && !at &&
		       !range_has((struct range){ authority.end, later }, "=") &&
		       is_host_and_port(*host);
	}
	name = (struct range){ host->at, range_find(*host, ":", true) };
	if (range_has(name, "."))
		return !at || range_has_only(name, DIGITS ".");
	return !at && name.end == host->end;
}

static bool ends_password_key(struct range text)
{
	static const char *const keys[] = { "password=", "passwd=", "passphrase=", "pass=",
					    "pwd=" };

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		size_t length = strlen(keys[i]);

		if (range_length(text) >= length &&
		    !strncasecmp(text.end - length, keys[i], length))
			return true;
	}
	return false;
}

/*
 * Add the tag, which is a hash of @path. Someone could guess a password and check the guess against
 * the tag, so a value such as that of "password=" is left out of the hash. The tag then also stays
 * the same when the password changes.
 */
static void output_add_tag(struct output *out, struct range path)
{
	char text[TAG_LENGTH + 1];
	uint64_t tag = 0;

	for (const char *at = path.at; at < path.end;) {
		tag = (tag * TAG_BASE + (unsigned char)*at) % TAG_MODULUS;
		if (*at++ == '=' && ends_password_key((struct range){ path.at, at }))
			at = range_find((struct range){ at, path.end }, "&;_/?, ", true);
	}
	snprintf(text, sizeof(text), TAG_MARK "%0*x", TAG_DIGITS,
		 (unsigned int)(tag * TAG_SPREAD % TAG_MODULUS));
	output_add(out, text, TAG_LENGTH);
}

static bool is_tag(struct range path)
{
	return range_length(path) == TAG_LENGTH && !strncmp(path.at, TAG_MARK, strlen(TAG_MARK)) &&
	       range_has_only((struct range){ path.end - TAG_DIGITS, path.end }, DIGITS "abcdef");
}

/* @url starts after the "://". */
static void output_add_url(struct output *out, struct range url)
{
	const char *index = url.at + redact_length_before_index(url.at, range_length(url));
	struct range host, path = { url.at, index };

	if (host_find(path, &host)) {
		output_add(out, host.at, range_length(host));
		path.at = host.end;
	}
	if (is_tag(path))
		output_add(out, path.at, TAG_LENGTH);
	else if (range_length(path))
		output_add_tag(out, path);
	output_add(out, index, url.end - index);
}

/* Whether the word that holds @at starts with a quote. */
static bool is_quoted(const char *text, const char *at)
{
	while (at > text && at[-1] != ' ' && at[-1] != '\'')
		at--;
	return at > text && at[-1] == '\'';
}

/* The end of @url, which starts after the "://", if it has its tag already. Otherwise NULL. */
static const char *tagged_url_end(struct range url)
{
	struct range host = authority_of(url);
	struct range tag = { host.end, host.end + MIN(TAG_LENGTH, (size_t)(url.end - host.end)) };

	return is_host_and_port(host) && is_tag(tag) ? tag.end : NULL;
}

static const char *url_end(const char *text, struct range rest, enum redact_syntax syntax)
{
	const char *at = rest.at;

	if (syntax == REDACT_MESSAGE)
		return tagged_url_end(rest) ?:
					      range_find(rest, is_quoted(text, at) ? "'" : " ", true);
	if (syntax == REDACT_NAME)
		return rest.end;
	while (at < rest.end && *at != '"')
		at += *at == '\\' && at + 1 < rest.end ? 2 : 1;
	return at;
}

bool redact_is_needed(const char *text, size_t length)
{
	return length && memmem(text, length, SEPARATOR, SEPARATOR_LENGTH);
}

size_t redact_text(char *text_out, size_t size, const char *text, size_t length,
		   enum redact_syntax syntax)
{
	struct output out = { text_out, size, 0 };
	struct range rest = { text, text + length }, url;

	while ((url.at = memmem(rest.at, range_length(rest), SEPARATOR, SEPARATOR_LENGTH))) {
		url.at += SEPARATOR_LENGTH;
		url.end = url_end(text, (struct range){ url.at, rest.end }, syntax);
		output_add(&out, rest.at, url.at - rest.at);
		output_add_url(&out, url);
		rest.at = url.end;
	}
	output_add(&out, rest.at, range_length(rest));
	return out.length;
}

const char *redact_name(char buffer[NAMES_MAX_LENGTH + 1], const char *name)
{
	const char *separator = name ? strstr(name, SEPARATOR) : NULL;
	struct output out = { buffer, NAMES_MAX_LENGTH + 1, 0 };
	char whole[NAMES_MAX_LENGTH + 2];
	size_t length;

	if (!separator)
		return name;
	length = redact_text(whole, sizeof(whole), name, strlen(name), REDACT_NAME);
	if (length <= NAMES_MAX_LENGTH)
		return memcpy(buffer, whole, length + 1);
	/* There is no room for the host, so the tag stands for all of the name. */
	length = NAMES_MAX_LENGTH - SEPARATOR_LENGTH - TAG_LENGTH;
	output_add(&out, name, MIN((size_t)(separator - name), length));
	output_add(&out, SEPARATOR, SEPARATOR_LENGTH);
	output_add_tag(&out, (struct range){ name, name + strlen(name) });
	return buffer;
}

size_t redact_length_before_index(const char *name, size_t length)
{
	size_t digits = 0;

	while (digits < length && name[length - 1 - digits] >= '0' &&
	       name[length - 1 - digits] <= '9')
		digits++;
	if (!digits || digits > MAX_INDEX_DIGITS || digits == length ||
	    name[length - 1 - digits] != '#')
		return length;
	return length - 1 - digits;
}

void redact_credentials(char *out, size_t size, const char *url)
{
	const char *separator = strstr(url, SEPARATOR);
	const char *after = separator ? separator + SEPARATOR_LENGTH : url;
	struct range host;

	if (!separator || !host_find((struct range){ after, after + strlen(after) }, &host))
		host.at = after;
	snprintf(out, size, "%.*s%s", (int)(after - url), url, host.at);
}

/* No host or port holds a '~', so a URL that was cut within those is hidden entirely. */
void redact_if_cut(char *text, size_t size)
{
	if (strnlen(text, size) >= size - 1 && redact_is_needed(text, size - 2))
		text[size - 2] = '~';
}

/* Programs that run a script. Any option that is not listed, such as -c, ends the search for it. */
static const struct interpreter {
	const char *pattern;
	const char *switches; /* options with no value */
	const char *valued; /* options whose value is the next word */
	bool has_modules; /* -m MODULE takes the script's place */
} interpreters[] = {
	{ "python*", "bBdEiIOPqRsSuvx", "WX", true },
	{ "pypy*", "bBdEiIOPqRsSuvx", "WX", true },
	{ "sh", "aCefnuvx", "o", false },
	{ "[bd]ash", "aCeEfnuvx", "o", false },
	{ "[akz]sh", "aCefnuvx", "o", false },
	{ "perl", "tTwW", "", false },
	{ "ruby", "vw", "", false },
	{ "node", "", "", false },
	{ "lua", "", "", false },
};

static const struct interpreter *interpreter_find(const char *program)
{
	const char *slash = strrchr(program, '/');

	for (size_t i = 0; i < ARRAY_SIZE(interpreters); i++)
		if (!fnmatch(interpreters[i].pattern, slash ? slash + 1 : program, 0))
			return &interpreters[i];
	return NULL;
}

static void output_add_word(struct output *out, const char *word)
{
	char buffer[NAMES_MAX_LENGTH + 1];

	word = redact_name(buffer, word);
	output_add(out, " ", !!out->length);
	output_add(out, word, strlen(word));
}

void redact_command(char *text_out, size_t size, char *const *words)
{
	const struct interpreter *interpreter = *words ? interpreter_find(*words) : NULL;
	struct output out = { text_out, size, 0 };

	output_add_word(&out, *words ?: "");
	while (interpreter && *++words) {
		const char *word = *words, *last;

		if (*word != '-') {
			output_add_word(&out, word);
			return;
		}
		last = word + 1 + strspn(word + 1, interpreter->switches);
		if (!*last && last > word + 1)
			continue;
		if (!*last || last[1] || !words[1])
			return;
		if (*last == 'm' && interpreter->has_modules) {
			output_add_word(&out, "-m");
			output_add_word(&out, words[1]);
		}
		if (!strchr(interpreter->valued, *last))
			return;
		words++;
	}
}

/* With -p or --follow, the command says what was traced, in the recorder's own words. */
static bool command_is_harmless(const struct trace_info *info)
{
	const char *command = info->command;

	if (!strncmp(command, "pid ", strlen("pid ")))
		return !command[strlen("pid ") + strspn(command + strlen("pid "), DIGITS ",")];
	if (!strncmp(command, "following ", strlen("following ")))
		return !*info->options || strstr(info->options, "\"follow\": ");
	return strstr(info->options, "\"keep-arguments\": true");
}

static void redact_stored_command(struct trace_info *info)
{
	char copy[sizeof(info->command)], *words[sizeof(copy) / 2 + 1], *state;
	size_t count = 0;

	memcpy(copy, info->command, sizeof(copy));
	while ((words[count] = strtok_r(count ? NULL : copy, " \t\n", &state)))
		count++;
	redact_command(info->command, sizeof(info->command), words);
}

/* A reason reads "STAGE did this on stream STREAM (RULE)", and any of the three may be a URL. */
static void redact_stored_trigger(struct trace_info *info)
{
	char copy[sizeof(info->trigger)];
	struct output out = { info->trigger, sizeof(info->trigger), 0 };
	struct range names = { copy, copy + strlen(info->trigger) };
	const char *end = names.end, *url, *tagged;

	memcpy(copy, info->trigger, sizeof(copy));
	for (const char *rule = copy; (rule = strstr(rule, " (")); rule++)
		names.end = rule;
	while ((url = memmem(names.at, range_length(names), SEPARATOR, SEPARATOR_LENGTH)) &&
	       (tagged = tagged_url_end((struct range){ url + SEPARATOR_LENGTH, names.end })))
		names.at = tagged;
	output_add(&out, copy, names.at - copy);
	out.length += redact_text(out.text + out.length, out.size - out.length, names.at,
				  range_length(names), REDACT_NAME);
	redact_text(out.text + out.length, out.size - out.length, names.end, end - names.end,
		    REDACT_NAME);
}

void redact_info(struct trace_info *info)
{
	char options[sizeof(info->options)];

	if (!command_is_harmless(info))
		redact_stored_command(info);
	redact_stored_trigger(info);
	memcpy(options, info->options, sizeof(options));
	redact_text(info->options, sizeof(info->options), options, strlen(options), REDACT_JSON);
}
