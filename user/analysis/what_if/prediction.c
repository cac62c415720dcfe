// SPDX-License-Identifier: MIT
#include "analysis/what_if/prediction.h"

#include <stdarg.h>

#include "base/text.h"

void prediction_refuse(struct prediction *prediction, const char *format, ...)
{
	va_list arguments;

	if (*prediction->refusal)
		return;
	va_start(arguments, format);
	text_append_list(prediction->refusal, sizeof(prediction->refusal), format, arguments);
	va_end(arguments);
}

void prediction_remark(struct prediction *prediction, const char *format, ...)
{
	va_list arguments;

	if (*prediction->remarks)
		text_append(prediction->remarks, sizeof(prediction->remarks), " ");
	va_start(arguments, format);
	text_append_list(prediction->remarks, sizeof(prediction->remarks), format, arguments);
	va_end(arguments);
}
