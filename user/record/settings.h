/* SPDX-License-Identifier: MIT */
/* What a recording is asked to do. */
#ifndef RECORD_SETTINGS_H
#define RECORD_SETTINGS_H

#include "model/stream_naming.h"
#include "record/archive.h"
#include "record/follower.h"
#include "record/target.h"
#include "source/bpf/bpf_source.h"
#include "source/sample/sample_source.h"

struct session_settings {
	char **command; /* or NULL */
	int command_output; /* unless zero, replaces a terminal as the command's output */
	struct stream_naming naming;
	struct pid_list pids;
	struct follow_list follow;
	struct sample_choice samples;
	unsigned int phases; /* enum phase */
	const char *devices; /* or NULL */
	int64_t buffer;
	int64_t memory_limit;
	int64_t delay;
	int64_t duration; /* zero for no limit */
	struct bpf_options bpf;
	struct archive_settings archive;
	struct live_settings live;
	const char *options; /* for the dump, or NULL */
	note_handler *note;
	/* Empty, except in another user's session: see user_sessions.h. */
	char user[TRACE_USER_SIZE];
	bool keep_arguments;
	bool no_preload;
	bool cycles;
	bool stacks;
	int64_t stack_rate;
	bool endless; /* the recording could run for ever, so its memory must be bounded */
};

static inline bool settings_have_process(const struct session_settings *settings)
{
	return settings->command || settings->pids.count || settings->follow.count;
}

#endif
