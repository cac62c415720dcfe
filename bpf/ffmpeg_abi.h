/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What is the same in every version of FFmpeg that the loader accepts, on a 64-bit system. */
#ifndef BPF_FFMPEG_ABI_H
#define BPF_FFMPEG_ABI_H

#define ABI_CODEC_TYPE 12
#define ABI_PACKET_PTS 8
#define ABI_PACKET_DATA 24
#define ABI_PACKET_STREAM_INDEX 36
#define ABI_PACKET_FLAGS 40
#define ABI_FRAME_DATA 0
#define ABI_FRAME_SURFACE 24 /* data[3], where most hardware formats keep their handle */
#define ABI_FRAME_WIDTH 104
#define ABI_FRAME_PTS 136

#define ABI_PACKET_DISCARD 4
#define ABI_SINK_PEEK 1
#define ABI_MEDIA_VIDEO 0
#define ABI_MEDIA_AUDIO 1

#endif
