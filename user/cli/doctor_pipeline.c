// SPDX-License-Identifier: MIT
#include "cli/doctor_pipeline.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/program.h"

#define LAUNCHER "gst-launch-1.0"
#define USE "pipelines that 'record -- COMMAND' or 'run' starts"
/* The first run of GStreamer on a board may take long to list its plugins. */
#define TRIAL                                            \
	"record --duration 1m -o /dev/null -- " LAUNCHER \
	" -q fakesrc num-buffers=5 ! identity ! fakesink"
/*
 * The name that GStreamer gives the identity element. The command line does not contain it, so it
 * appears in the output only as part of a report or an error.
 */
#define STAGE "identity0"

int doctor_try_gstreamer(struct error *detail)
{
	char path[PATH_MAX], line[256];
	bool traced = false;
	FILE *output;

	if (program_find(LAUNCHER, path))
		return error_set(detail, 0, USE "; not tried, as there is no " LAUNCHER);
	snprintf(line, sizeof(line), "/proc/%d/exe " TRIAL " 2>&1 </dev/null", getpid());
	output = popen(line, "re"); /* NOLINT(cert-env33-c): the words are all our own */
	if (!output)
		return error_set(detail, -errno, "cannot start a trial: %s", strerror(errno));
	while (fgets(line, sizeof(line), output))
		traced |= strstr(line, STAGE) != NULL;
	if (pclose(output))
		return error_set(detail, -EIO, "this fails, and will say why: stagetrace " TRIAL);
	if (!traced)
		return error_set(
			detail, -EOPNOTSUPP,
			"a pipeline ran, but never called the plugin: GStreamer must be 1.16 or later, "
			"and have its tracer hooks (in Yocto PACKAGECONFIG 'tracer-hooks', in Buildroot "
			"BR2_PACKAGE_GSTREAMER1_TRACE)");
	return error_set(detail, 0, USE);
}
