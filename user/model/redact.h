/* SPDX-License-Identifier: MIT */
/*
 * Keeps secrets out of a trace. No list of secret-looking words is complete, so only what is known
 * to be harmless is kept:
 *
 *	of a URL, the scheme, the host and the port, and a tag in place of the rest:
 *		rtsp://admin:hunter2@door:554/live?key=7  ->  rtsp://door:554/~03135f
 *	of a command, the program and its script.
 *
 * Redacting a second time changes nothing, so readers apply the rule to files of any age.
 */
#ifndef MODEL_REDACT_H
#define MODEL_REDACT_H

#include <stdbool.h>
#include <stddef.h>

#include "model/name.h"
#include "model/trace_info.h"

/* A text of n bytes takes at most REDACT_GROWTH * n when it is redacted. */
#define REDACT_GROWTH 3

/* The kind of text, which decides where a URL in it ends. */
enum redact_syntax {
	REDACT_NAME, /* at the end: a password may hold any character */
	REDACT_MESSAGE, /* at the closing quote if it follows one, and else at a space */
	REDACT_JSON, /* at the end of its string */
};

bool redact_is_needed(const char *text, size_t length);

/* Copy @length bytes into @out, cut to @size with a terminator. Gives the length of the copy. */
size_t redact_text(char *out, size_t size, const char *text, size_t length,
		   enum redact_syntax syntax);

/* Gives @name itself if it holds no URL or is NULL, and otherwise @buffer. */
const char *redact_name(char buffer[NAMES_MAX_LENGTH + 1], const char *name);

/* The length of @name without FFmpeg's "#1" at its end, which is no part of a URL. */
size_t redact_length_before_index(const char *name, size_t length);

/* @url without its user and password, to match patterns against. It may still hold secrets. */
void redact_credentials(char *out, size_t size, const char *url);

/*
 * A text that fills its buffer of @size may have been cut. Cutting "rtsp://admin:1234@door" to
 * "rtsp://admin:1234" would leave the password looking like a port. This changes the last byte so
 * that redaction hides it.
 */
void redact_if_cut(char *text, size_t size);

/* The words of a command that are harmless, joined by spaces. @words ends with NULL. */
void redact_command(char *out, size_t size, char *const *words);

/* Redact the command, the options and the trigger that were read from a file. */
void redact_info(struct trace_info *info);

#endif
