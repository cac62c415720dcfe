// SPDX-License-Identifier: MIT
// Small numbers beside others, which only the types in its DWARF tell apart.
#include <cstdint>

namespace shop {

static volatile long sink;

enum Camera : int { DOOR = -8 };

struct Source {
	int number;
	Camera camera;
	int next;
};

struct Header {
	int frame, noise;
};

struct Job : Header {
	int16_t planes[4];
	const Source *source;
};

struct Model {
	__attribute__((noipa)) void run(float scale, int camera, uint8_t layer, const Job &job)
	{
		sink = static_cast<long>(scale) + camera + layer + job.frame;
	}
};

}

struct Large {
	long words[4];
};

// On x86-64, the place for its result is the first argument.
__attribute__((noipa)) Large describe(int camera)
{
	return { { camera } };
}

int main()
{
	shop::Source source = { 7, shop::DOOR, 7 };
	shop::Job job = { { -3, 4 }, { 5, -6, 5, 5 }, &source };

	shop::Model().run(2, -1, 200, job);
	shop::sink = describe(-9).words[0];
}
