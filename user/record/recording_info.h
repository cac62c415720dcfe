/* SPDX-License-Identifier: MIT */
/* The texts that say what is recorded, and where. Reports and exports show them to others. */
#ifndef RECORD_RECORDING_INFO_H
#define RECORD_RECORDING_INFO_H

#include "record/settings.h"

void recording_info_fill(struct trace_info *info, const struct session_settings *settings);

#endif
