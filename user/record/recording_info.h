/* SPDX-License-Identifier: MIT */
/*
 * Fills in a trace's description: the command, the options, the host and the boot. Reports and
 * exports show these to other people, so secrets are redacted.
 */
#ifndef RECORD_RECORDING_INFO_H
#define RECORD_RECORDING_INFO_H

#include "record/settings.h"

void recording_info_fill(struct trace_info *info, const struct session_settings *settings);

#endif
