// SPDX-License-Identifier: MIT
// Every third of 30 frames throws through the functions that the tests probe. Ends with status 3.
#include <cstdio>
#include <stdexcept>
#include <unistd.h>

namespace shop {

static volatile long sink;

struct Model {
	__attribute__((noipa)) void run(long frame)
	{
		usleep(2000);
		if (frame % 3 == 1)
			throw std::runtime_error("bad frame");
		sink = frame;
	}

	// Leaves by a jump, into the one above.
	__attribute__((noipa)) void run(int frame, int offset)
	{
		run(static_cast<long>(frame) + offset);
	}
};

template <typename Pixel> __attribute__((noipa)) Pixel scale(Pixel pixel)
{
	sink = pixel;
	return pixel;
}

}

int main()
{
	shop::Model model;
	int caught = 0;

	for (int i = 0; i < 30; i++) {
		try {
			shop::scale(i);
			shop::scale(static_cast<char>(i));
			model.run(i, 0);
			shop::sink = 0;
		} catch (const std::exception &) {
			caught++;
		}
	}
	std::printf("caught %d\n", caught);
	return 3;
}
