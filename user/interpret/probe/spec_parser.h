/* SPDX-License-Identifier: MIT */
/* Reading the text of --probe. */
#ifndef INTERPRET_PROBE_SPEC_PARSER_H
#define INTERPRET_PROBE_SPEC_PARSER_H

#include "interpret/probe/spec.h"

/* Add one. It has the shape of option_spec.parse. */
int probe_list_parse(void *list, const char *text, struct error *error);
void probe_list_release(struct probe_list *list);

#endif
