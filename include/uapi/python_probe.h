/* SPDX-License-Identifier: MIT */
/* What the recorder and hooks/python/stagetrace/_hooks/probes.py agree on. */
#ifndef UAPI_PYTHON_PROBE_H
#define UAPI_PYTHON_PROBE_H

/*
 * With a probe's number from 0, a variable of the environment. It holds these, with commas between:
 * the module, the function, the arguments that give the stream and the frame, the pipeline, and the
 * stage's name. What is not given is empty.
 */
#define PYTHON_PROBE_VARIABLE "STAGETRACE_PROBE_"

/*
 * A program tells what became of a probe by naming a stage in this pipeline, since names are never
 * lost, and outlast a crash. Its module is "NUMBER STATE", and its process says why.
 */
#define PYTHON_PROBE_PIPELINE "(python probe)"

/* Of all that the processes tell, the last in this list counts. */
#define PYTHON_PROBE_STATES "unseen", "missing", "unfit", "placed"

#endif
