/* SPDX-License-Identifier: MIT */
/* What the recorder and hooks/python/stagetrace/_hooks/probes.py agree on. */
#ifndef UAPI_PYTHON_PROBE_H
#define UAPI_PYTHON_PROBE_H

/*
 * Each probe is passed in an environment variable: this prefix, followed by its number from 0. The
 * value has these fields, with commas between: the module, the function, the arguments that give
 * the stream and the frame, the pipeline, and the stage's name. What is not given is empty.
 */
#define PYTHON_PROBE_VARIABLE "STAGETRACE_PROBE_"

/*
 * A program reports whether it could place a probe by registering a stage in this pipeline. Unlike
 * events, the names of stages are never lost, and survive a crash. The stage's module is "NUMBER
 * STATE", and its process is the explanation.
 */
#define PYTHON_PROBE_PIPELINE "(python probe)"

/* If processes report different states for one probe, the one that is last in this list counts. */
#define PYTHON_PROBE_STATES "unseen", "missing", "unfit", "placed"

#endif
