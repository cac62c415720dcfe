/* SPDX-License-Identifier: MIT */
/* Reading the text of --probe. */
#ifndef INTERPRET_PROBE_SPEC_PARSER_H
#define INTERPRET_PROBE_SPEC_PARSER_H

#include "interpret/probe/spec.h"

/*
 * Parse @text and add the probe to @list, a struct probe_list. It is an option_spec.parse function.
 */
int probe_list_parse(void *list, const char *text, struct error *error);
void probe_list_release(struct probe_list *list);

#endif
