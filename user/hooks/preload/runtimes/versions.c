// SPDX-License-Identifier: MIT
/* How each runtime tells its version: see struct runtime. */
#include <stdlib.h>

#include "base/util.h"
#include "hooks/preload/runtimes/definitions.h"
#include "hooks/preload/runtimes/vendors.h"

#if HAS_TRAMPOLINE

static int version_of(long major, long minor)
{
	return (int)(MIN(MAX(major, 0), 1000000) * 100 + MIN(MAX(minor, 0), 99));
}

/* As in "1.24.2". */
static int version_parse(const char *text)
{
	char *rest = NULL;
	long major = text ? strtol(text, &rest, 10) : 0;

	return version_of(major, rest && *rest == '.' ? strtol(rest + 1, NULL, 10) : 0);
}

/* An OpenCV without these functions is older than 3.4.4. */
int opencv_version(void *function)
{
	int (*major)(void) = definition_beside(function, "_ZN2cv15getVersionMajorEv");
	int (*minor)(void) = definition_beside(function, "_ZN2cv15getVersionMinorEv");

	return major && minor ? version_of(major(), minor()) : version_of(3, 0);
}

int onnx_version(void *function)
{
	const struct {
		const void *(*get_api)(uint32_t version);
		const char *(*get_version_string)(void);
	} *base = ((void *(*)(void))function)();

	return base && base->get_version_string ? version_parse(base->get_version_string()) : 0;
}

int openvino_version(void *function)
{
	struct version {
		const char *build_number, *description;
	} (*get)(void) = definition_beside(function, "get_openvino_version");

	return get ? version_parse(get().build_number) : 0;
}

/* Since 10.0, the minor number has two digits. */
int tensorrt_version(void *function)
{
	int32_t (*get)(void) = definition_beside(function, "getInferLibVersion");
	int32_t number = get ? get() : 0, major = number < 10000 ? 1000 : 10000;

	return version_of(number / major, number % major / 100);
}

int tflite_version(void *function)
{
	const char *(*get)(void) = definition_beside(function, "TfLiteVersion");

	return get ? version_parse(get()) : 0;
}

/* The version can only be asked of a context. rknn_wait() came with the second generation. */
int rknn_generation(void *function)
{
	return definition_beside(function, "rknn_wait") ? 2 : 1;
}

int hailo_version(void *function)
{
	int (*get)(uint32_t[3]) = definition_beside(function, "hailo_get_library_version");
	uint32_t numbers[3];

	return get && !get(numbers) ? version_of(numbers[0], numbers[1]) : 0;
}

#endif
