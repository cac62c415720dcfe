/* SPDX-License-Identifier: MIT */
#ifndef SELFTESTS_GSTREAMER_ACCELERATOR_H
#define SELFTESTS_GSTREAMER_ACCELERATOR_H

/*
 * Register elements that work as those of accelerators' vendors do. "gather" waits for a frame
 * on each input, and gives out one empty buffer for them all, with a time of its own. "scatter"
 * gives each frame its time back, in a new buffer, on the pad with its input's number.
 * "offload" queues each frame for a thread of its own, which takes 20 ms over it.
 */
void accelerator_register(void);

#endif
