/* SPDX-License-Identifier: MIT */
/* The limit on the length of the name of a pipeline, module, process or stream. */
#ifndef MODEL_NAME_H
#define MODEL_NAME_H

#define NAMES_MAX_LENGTH 255

#endif
