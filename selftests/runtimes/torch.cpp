// SPDX-License-Identifier: MIT
/*
 * Runs a TorchScript module four times with the real libtorch, and once so that it throws. Its
 * headers take most of a minute to compile, so the few declarations that are needed are here. Each
 * class has the layout of the real one.
 */
#include <cassert>
#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

namespace c10
{
struct Device {
	int8_t type, index;
};

struct IValue {
	int64_t payload;
	uint32_t tag;
	~IValue()
	{
	}
};
} // namespace c10

#define TAG_INT 5

namespace torch::jit
{
struct Method {
	void *words[7];
	~Method()
	{
	}
	c10::IValue operator()(std::vector<c10::IValue> stack,
			       const std::unordered_map<std::string, c10::IValue> &named) const;
};

struct Object {
	void *shared;
	~Object()
	{
	}
	std::optional<Method> find_method(const std::string &name) const;
};

struct Module : Object {
	void *words[8];
};

Module load(const std::string &path, std::optional<c10::Device> device, bool debug);
} // namespace torch::jit

/* As Module::forward() does, it finds the method anew each time. */
static int64_t forward(const torch::jit::Module &module, int64_t value)
{
	return (*module.find_method("forward"))({ { value, TAG_INT } }, {}).payload;
}

int main()
{
	torch::jit::Module module = torch::jit::load("twice.pt", std::nullopt, true);

	for (int frame = 0; frame < 4; frame++)
		assert(forward(module, frame) == 2 * frame);
	try {
		forward(module, -1);
	} catch (const std::exception &) {
		return 0;
	}
	return 1;
}
