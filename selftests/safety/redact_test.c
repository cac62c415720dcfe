// SPDX-License-Identifier: MIT
#include <fnmatch.h>

#include "kselftest_harness.h"

#include "model/redact.h"
#include "model/stream_naming.h"

#define TAG "/~[0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f]"

static const char *stream_of(struct names *names, const char *name, const char *url)
{
	int id = stream_naming_id(names, name, url);

	return id < 0 ? "(failed)" : names->streams[id];
}

TEST(a_url_keeps_only_its_scheme_host_and_port)
{
	static const char *const urls[][2] = {
		{ "rtsp://admin:SECRET@door:554/live", "rtsp://door:554" TAG },
		{ "rtsp://admin:p@SECRET@door/live#1", "rtsp://door" TAG "#1" },
		{ "rtsp://admin:pa/SECRET@door/live", "rtsp://door" TAG },
		{ "rtsp://admin:SECRET?x@door/live", "rtsp://door" TAG },
		{ "rtsp://admin:my SECRET@door/live", "rtsp://door" TAG },
		{ "rtmp://10.0.0.7/app/SECRET live=1", "rtmp://10.0.0.7" TAG },
		{ "srt://[fe80::1]:9000?passphrase=SECRET", "srt://\\[fe80::1\\]:9000" TAG },
		{ "http://door/v?user=a@SECRET", "http://door" TAG },
		{ "http://u:p@10.0.0.7:80/a@SECRET", "http://10.0.0.7:80" TAG },
		{ "door (rtsp://a:x@door/1,rtsp://b:SECRET@yard/2)", "door (rtsp://" TAG },
		{ "file:///home/SECRET/a.mp4", "file://" TAG },
		{ "udp://239.0.0.1:5000#0", "udp://239.0.0.1:5000#0" },
		/* Either reading could show a part of the password. */
		{ "rtsp://admin:1234/5678@door/live", "rtsp://" TAG },
		{ "rtsp://admin:p@SECRET/x@door/live", "rtsp://" TAG },
		{ "rtsp://admin:SECRET", "rtsp://" TAG },
		{ "clips/a@b.mp4#0", "clips/a@b.mp4#0" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(urls); i++) {
		char buffer[NAMES_MAX_LENGTH + 1];
		const char *name = redact_name(buffer, urls[i][0]);

		EXPECT_EQ(fnmatch(urls[i][1], name, 0), 0)
		TH_LOG("%s became %s", urls[i][0], name);
	}
}

TEST(a_url_that_was_cut_in_its_password_shows_no_port)
{
	char cut[] = "rtsp://admin:1234", buffer[NAMES_MAX_LENGTH + 1];

	redact_if_cut(cut, sizeof(cut));
	EXPECT_EQ(fnmatch("rtsp://" TAG, redact_name(buffer, cut), 0), 0);
}

TEST(the_channels_of_one_host_stay_apart_and_outlast_a_new_password)
{
	struct names names = { 0 };
	char url[128];

	for (int i = 0; i < 2000; i++) {
		snprintf(url, sizeof(url), "rtsp://u:%d@nvr/user=u&password=%d&channel=%d", i, i,
			 i % 1000);
		ASSERT_EQ(names_stream(&names, url), i % 1000);
	}
	names_release(&names);
}

/* Readers redact what the recorder has redacted, and must find the same names. */
TEST(redacting_twice_changes_nothing)
{
	static const char *const pieces[] = { "://", "/", "@", ":", "?",  "#", "1",	 "a",
					      ".",   " ", "[", "]", "/~", "=", "abc123", "pwd=" };
	unsigned int seed = 1;

	for (int i = 0; i < 100000; i++) {
		char text[512], once[NAMES_MAX_LENGTH + 1], twice[NAMES_MAX_LENGTH + 1];
		size_t length = i % 8 ? 0 : 230 + rand_r(&seed) % 30;
		char *end = stpcpy((char *)memset(text, 'x', length) + length, "://");

		for (int left = rand_r(&seed) % 10; left; left--)
			end = stpcpy(end, pieces[rand_r(&seed) % ARRAY_SIZE(pieces)]);
		redact_name(once, text);
		ASSERT_STREQ(redact_name(twice, once), once);
		ASSERT_LE(strlen(once), REDACT_GROWTH * strlen(text));
	}
}

TEST(a_stored_command_keeps_its_program_and_script)
{
	static const char *const commands[][2] = {
		{ "./app --api-key SECRET", "./app" },
		{ "env KEY=SECRET ./app", "env" },
		{ "/usr/bin/python3.11 -uB -X dev app.py SECRET", "/usr/bin/python3.11 app.py" },
		{ "python3 -m shop.main SECRET", "python3 -m shop.main" },
		{ "python3 -c SECRET", "python3" },
		{ "python3 - SECRET", "python3" },
		{ "bash -eo pipefail run.sh SECRET", "bash run.sh" },
		{ "sh -ec SECRET", "sh" },
		{ "sh -s SECRET", "sh" },
		{ "perl -e SECRET", "perl" },
		{ "pid 12,13", "pid 12,13" },
		{ "following shop", "following shop" },
		{ "", "" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		struct trace_info info = { 0 };

		snprintf(info.command, sizeof(info.command), "%s", commands[i][0]);
		for (int reading = 0; reading < 2; reading++) {
			redact_info(&info);
			EXPECT_STREQ(info.command, commands[i][1]);
		}
	}
}

TEST(a_stored_trigger_names_its_stream_as_the_rows_do)
{
	struct trace_info info = {
		.trigger =
			"a/b dropped a frame on stream rtmp://cdn/app playpath=SECRET (a:dropped)",
		.options = "{\"trigger\": [\"rtsp://u:SEC\\\"RET@door:dropped\"],\"v4l2\": true}",
	};
	char buffer[NAMES_MAX_LENGTH + 1], expected[sizeof(info.trigger)];

	snprintf(expected, sizeof(expected), "a/b dropped a frame on stream %s (a:dropped)",
		 redact_name(buffer, "rtmp://cdn/app playpath=SECRET"));
	for (int reading = 0; reading < 2; reading++) {
		redact_info(&info);
		EXPECT_STREQ(info.trigger, expected);
		EXPECT_EQ(fnmatch("{\"trigger\": ?\"rtsp://" TAG "\"?,\"v4l2\": true}",
				  info.options, 0),
			  0);
	}
}

TEST(the_first_rule_that_matches_a_source_or_its_url_names_the_stream)
{
	static const char *const rules[] = { "door=rtsp://*/front*", "yard=rtsp://nvr/2",
					     "sound=clip.mp4#1", "gate=src?", "late=src1" };
	struct stream_naming naming = { 0 };
	struct names names = { .naming = &naming };
	struct error error;

	for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
		ASSERT_EQ(stream_naming_parse(&naming, rules[i], &error), 0);
	EXPECT_STREQ(stream_of(&names, "rtspsrc0", "rtsp://u:p@nvr/front/main"), "door");
	EXPECT_STREQ(stream_of(&names, "rtspsrc1", "rtsp://u:p@nvr/back"), "rtspsrc1");
	EXPECT_STREQ(stream_of(&names, "rtsp://u:p@nvr/2#0", NULL), "yard");
	EXPECT_STREQ(stream_of(&names, "rtsp://u:p@nvr/2#1", NULL), "yard#1");
	EXPECT_STREQ(stream_of(&names, "clip.mp4#0", NULL), "clip.mp4#0");
	EXPECT_STREQ(stream_of(&names, "clip.mp4#1", NULL), "sound");
	EXPECT_STREQ(stream_of(&names, "src1", NULL), "gate");
	names_release(&names);
}

TEST_HARNESS_MAIN
