// SPDX-License-Identifier: MIT
/* Prints standard input, and all that inflates from any offset of it: what a dump really holds. */
#include <stdio.h>
#include <zlib.h>

int main(void)
{
	static unsigned char in[1 << 20], out[1 << 20];
	size_t size = fread(in, 1, sizeof(in), stdin);

	fwrite(in, 1, size, stdout);
	for (size_t at = 0; at < size; at++) {
		z_stream stream = { .next_in = in + at,
				    .avail_in = size - at,
				    .next_out = out,
				    .avail_out = sizeof(out) };

		if (inflateInit2(&stream, -MAX_WBITS) != Z_OK)
			return 1;
		if (inflate(&stream, Z_FINISH) == Z_STREAM_END)
			fwrite(out, 1, stream.total_out, stdout);
		inflateEnd(&stream);
	}
	return 0;
}
