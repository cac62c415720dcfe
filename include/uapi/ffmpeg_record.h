/* SPDX-License-Identifier: MIT */
/*
 * What FFmpeg's hooks and its uprobes report, for user/interpret/ffmpeg. Records are the same on
 * 32 and 64 bits. Most calls give two: one at the entry, so that a call that hangs is seen, and one
 * at the return. Calls that the libraries make among themselves give none.
 */
#ifndef UAPI_FFMPEG_RECORD_H
#define UAPI_FFMPEG_RECORD_H

#include <stdbool.h>

#include <linux/types.h>

#define FFMPEG_URL_SIZE 1024
#define FFMPEG_MAX_PADS 64
#define FFMPEG_MAX_COUNTED 64

/* FFmpeg's own constants, which are the same in every version. */
#define FFMPEG_NO_PTS (-0x7fffffffffffffffLL - 1)
#define FFMPEG_TIME_BASE 1000000
#define FFMPEG_AGAIN (-11)
#define FFMPEG_END_OF_FILE (-0x20464f45)
#define FFMPEG_VIDEO 0
#define FFMPEG_AUDIO 1
#define FFMPEG_OTHER_MEDIA 2

/* The tests' stored records have these numbers, so do not renumber them. */
enum ffmpeg_function {
	/* These are reported at their entry and at their return. */
	FFMPEG_OPEN_INPUT,
	FFMPEG_PROBE,
	FFMPEG_READ,
	FFMPEG_SEEK,
	FFMPEG_SEND_PACKET,
	FFMPEG_RECEIVE_FRAME,
	FFMPEG_SEND_FRAME,
	FFMPEG_RECEIVE_PACKET,
	FFMPEG_FILTER_IN,
	FFMPEG_FILTER_OUT,
	FFMPEG_FILTER_RUN,
	FFMPEG_WRITE_HEADER,
	FFMPEG_WRITE,
	FFMPEG_WRITE_INTERLEAVED,
	FFMPEG_WRITE_TRAILER,
	FFMPEG_BITSTREAM_IN,
	FFMPEG_BITSTREAM_OUT,
	/* These only at their entry. */
	FFMPEG_OPEN_CODEC,
	FFMPEG_FLUSH,
	FFMPEG_CONFIGURE,
	FFMPEG_ADD_OUTPUT_STREAM,
	FFMPEG_FREE,
	/* libavformat makes these two calls itself. */
	FFMPEG_KEEP_PACKET, /* during FFMPEG_PROBE, for a later read */
	FFMPEG_OPEN_FILE, /* during a write, for a segment or a playlist */
	/* These are descriptions and notices, and not calls. */
	FFMPEG_NAME,
	FFMPEG_NODE,
	FFMPEG_WRITTEN,
	/* The recorder makes this. With hooks, @object is the time of their last record. */
	FFMPEG_EXIT,
	/*
	 * The last packet of a frame, during a read or a write. @object is its SSRC and time stamp.
	 */
	FFMPEG_RTP,
	FFMPEG_WORKED,
};

static inline bool ffmpeg_reports_return(unsigned int function)
{
	return function < FFMPEG_OPEN_CODEC;
}

static inline bool ffmpeg_writes(unsigned int function)
{
	return function == FFMPEG_WRITE || function == FFMPEG_WRITE_INTERLEAVED;
}

/*
 * Whether the function takes a packet, a frame or a seek's target, which is then in the record of
 * its entry. What any other function gives back is in the record of its return.
 */
static inline bool ffmpeg_takes_item(unsigned int function)
{
	return function == FFMPEG_SEEK || function == FFMPEG_SEND_PACKET ||
	       function == FFMPEG_SEND_FRAME || function == FFMPEG_FILTER_IN ||
	       function == FFMPEG_BITSTREAM_IN || ffmpeg_writes(function);
}

/*
 * Whether the function opens, reconfigures or frees its object. Whatever is at that address
 * afterwards must be described again.
 */
static inline bool ffmpeg_renews(unsigned int function)
{
	return function == FFMPEG_OPEN_CODEC || function == FFMPEG_CONFIGURE ||
	       function == FFMPEG_FREE;
}

/*
 * Whether @name is the file name of the ffmpeg or ffplay command. Builds add to it, as in ffmpeg7,
 * ffmpeg_g, ffmpeg-static and ffmpeg-linux64-v4.2.2, but ffmpeg_viewer and ffplayer are programs of
 * their own.
 */
static inline bool ffmpeg_is_command(const char *name)
{
	if (__builtin_strncmp(name, "ffmpeg", 6) != 0 && __builtin_strncmp(name, "ffplay", 6) != 0)
		return false;
	name += 6;
	if (*name == '-')
		return __builtin_strpbrk(name, "0123456789") || !__builtin_strcmp(name, "-static");
	return !*name || *name == '.' || (*name >= '0' && *name <= '9') ||
	       !__builtin_strcmp(name, "_g");
}

enum ffmpeg_flag {
	FFMPEG_RETURN = 1 << 0,
	FFMPEG_AFTER_LOSS = 1 << 1, /* records of this process were lost before this one */
	FFMPEG_BY_UPROBE = 1 << 2,
	FFMPEG_IN_COMMAND = 1 << 3, /* the program is ffmpeg or ffplay */
};

/* How every record starts. */
struct ffmpeg_head {
	__u8 function;
	__u8 flags;
	__u8 media;
	__u8 pieces; /* see ffmpeg_pieces.h */
	__s32 result;
	__u64 object; /* the input, output, codec, filter or graph */
};

/* The first three are a packet's own flags. */
enum ffmpeg_mark {
	FFMPEG_KEY = 1 << 0,
	FFMPEG_CORRUPT = 1 << 1,
	FFMPEG_DISCARD = 1 << 2,
	FFMPEG_SKIPPING = 1 << 3, /* the decoder has been told to skip some frames */
};

/* The packet or frame that goes into a call or comes out of it. For a seek, the target. */
struct ffmpeg_item {
	__u64 data; /* zero if there is none */
	__s64 pts;
	union {
		struct { /* of a frame */
			__s64 best_effort;
			/* The buffer behind opaque_ref. ffmpeg makes one for each frame. */
			__u64 tag;
		};
		struct { /* of the stream of a packet that was read, or of a seek */
			__s32 time_base[2];
			__s32 frame_rate[2];
		};
	};
	__u32 size; /* of the packet, or of the one that the frame was decoded from */
	__u16 stream_index;
	__u16 marks;
};

struct ffmpeg_call {
	struct ffmpeg_head head;
	union {
		__u64 graph;
		/* The last bytes of a packet that is read or written. From hooks only. */
		__u32 tail;
	};
	struct ffmpeg_item item;
};

/*
 * Names an input, an output or a codec. It is sent before the first call on that object, and the
 * head's @result is that call's function.
 */
struct ffmpeg_name {
	struct ffmpeg_head head;
	char kind[24]; /* the format or the codec */
	__u32 pipe; /* the inode, if the URL names a pipe; from hooks only */
	__u16 seekable;
	__u16 first_video; /* the index of an input's first video stream, or zero */
	char url[FFMPEG_URL_SIZE];
};

/* One filter of a graph. A graph's filters are sent in order, before the calls on that graph. */
struct ffmpeg_node {
	struct ffmpeg_head head;
	__u64 graph;
	__u32 index, count; /* in the graph */
	__u32 input_count, output_count;
	/* This and the head's @media are those of its first output, or for a sink, of its input. */
	__s32 time_base[2];
	char name[32];
	char expression[16]; /* of setpts */
	__u64 inputs[FFMPEG_MAX_PADS], outputs[FFMPEG_MAX_PADS]; /* the addresses of the links */
};

/*
 * Ahead of the return of a write that interleaves several streams: how many packets of each have
 * left the muxer's queue so far. The head's @result is the number of streams.
 */
struct ffmpeg_written {
	struct ffmpeg_head head;
	__u32 counts[FFMPEG_MAX_COUNTED];
};

/*
 * From hooks only, now and then before a codec's call returns: the least @time in which the codec's
 * own threads could have done all that they have done since they were started.
 */
struct ffmpeg_worked {
	struct ffmpeg_head head;
	__s64 time;
	__u64 unused;
};

union ffmpeg_record {
	struct ffmpeg_head head;
	struct ffmpeg_call call;
	struct ffmpeg_name name;
	struct ffmpeg_node node;
	struct ffmpeg_written written;
	struct ffmpeg_worked worked;
};

_Static_assert(sizeof(struct ffmpeg_call) == 64 && sizeof(struct ffmpeg_name) == 1072 &&
		       sizeof(struct ffmpeg_node) == 1120 && sizeof(struct ffmpeg_written) == 272 &&
		       sizeof(struct ffmpeg_worked) == 32,
	       "records have no padding, and are made of whole pieces");

/* In the BPF ring, this is before each record. */
struct ffmpeg_stamp {
	__s64 time;
	__u64 caller; /* where the call returns to */
	__u32 thread;
	__u32 lost; /* how many records have been lost so far */
	__u32 nested; /* the stack pointer shows that it is inside another call of its thread */
	__u32 unused;
};

#endif
