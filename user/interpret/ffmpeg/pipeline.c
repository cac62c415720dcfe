// SPDX-License-Identifier: MIT
#include "interpret/ffmpeg/pipeline.h"

#include <stdio.h>
#include <string.h>

#include "base/table.h"

#define PROTOCOL_LETTERS "abcdefghijklmnopqrstuvwxyz0123456789+-."

static bool input_is_pipe(const struct ffmpeg_name *input)
{
	return input->pipe || !strncmp(input->url, "pipe:", strlen("pipe:")) ||
	       !strcmp(input->url, "fd:");
}

static uint64_t input_protocol(const struct ffmpeg_name *input)
{
	size_t length = strspn(input->url, PROTOCOL_LETTERS);
	const char *suffix = strrchr(input->url, '.');
	char protocol[16] = "file";

	if (input_is_pipe(input))
		return hash_text(1, "pipe");
	if (input->url[length] == ':')
		snprintf(protocol, sizeof(protocol), "%.*s", (int)length, input->url);
	else if (suffix && !strcmp(suffix, ".sdp"))
		return hash_text(1, "rtp");
	return hash_text(1, protocol);
}

void pipeline_note_input(struct pipelines *pipelines, struct pipeline_member *member,
			 const struct ffmpeg_name *input)
{
	if (member->protocol)
		return;
	member->protocol = input_protocol(input);
	member->pipe = input->pipe;
	/* Whatever its name, any pipe may come from another member. So all count as one input. */
	member->url = input_is_pipe(input) ? member->protocol : hash_text(1, input->url);
	/* A pipe's reader joins only with its first row, so that its writer gets the first name. */
	if (!input_is_pipe(input))
		pipeline_join(pipelines, member);
}

/* An exit is noticed late, so a process that has closed its inputs is taken to be done. */
static bool member_excludes(const struct pipeline_member *member,
			    const struct pipeline_member *newcomer)
{
	if (member->protocol && !member->inputs)
		return false;
	return member->protocol != newcomer->protocol ||
	       (member->protocol && member->url == newcomer->url);
}

const char *pipeline_join(struct pipelines *pipelines, struct pipeline_member *member)
{
	bool taken[FFMPEG_MAX_PROCESSES + 1];
	const struct pipeline_member *other;

	if (member->number)
		return member->name;
	memset(taken, 0, sizeof(taken));
	list_for_each(&pipelines->members, other, link)
		taken[other->number] |= member_excludes(other, member);
	for (size_t i = 0; member->pipe && i < PIPELINE_WRITERS; i++)
		taken[pipelines->writers[i].number] |= pipelines->writers[i].pipe == member->pipe;
	member->number = 1;
	while (member->number < FFMPEG_MAX_PROCESSES && taken[member->number])
		member->number++;
	strcpy(member->name, NAMES_FFMPEG_PIPELINE);
	if (member->number > 1)
		snprintf(member->name, sizeof(member->name), NAMES_FFMPEG_PIPELINE "#%u",
			 member->number);
	list_append(&pipelines->members, &member->link);
	return member->name;
}

void pipeline_note_output(struct pipelines *pipelines, struct pipeline_member *member,
			  uint32_t pipe)
{
	size_t at = pipelines->writer_count++ % PIPELINE_WRITERS;

	pipeline_join(pipelines, member);
	pipelines->writers[at].pipe = pipe;
	pipelines->writers[at].number = member->number;
}

void pipeline_leave(struct pipelines *pipelines, struct pipeline_member *member)
{
	if (member->number)
		list_remove(&pipelines->members, &member->link);
}
