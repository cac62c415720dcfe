/* SPDX-License-Identifier: MIT */
/* The texts that say what is recorded, and where. Reports and exports show them to others. */
#ifndef RECORD_CAPTION_H
#define RECORD_CAPTION_H

#include "record/session.h"

void caption_fill(struct trace_info *info, const struct session_settings *settings);

#endif
