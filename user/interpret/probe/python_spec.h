/* SPDX-License-Identifier: MIT */
/* The part of --probe's grammar that names a Python function. docs/python.md has it. */
#ifndef INTERPRET_PROBE_PYTHON_SPEC_H
#define INTERPRET_PROBE_PYTHON_SPEC_H

#include "interpret/probe/spec.h"

bool python_spec_is_meant(const char *text);

/* Cuts @text, which is "py:MODULE:FUNCTION", into the point's strings. The module is its file. */
int python_spec_parse_point(struct probe_spec *spec, char *text, struct error *error);

/* Check the spec, once its frame= and stream= settings have been parsed. */
int python_spec_check(const struct probe_spec *spec, struct error *error);

#endif
