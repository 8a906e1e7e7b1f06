// A library for unharmed.c that throws, catches, and has thread-local storage to be allocated.
#include <stdexcept>

static thread_local long caught[512];

extern "C" long run()
{
	try {
		throw std::runtime_error("thrown");
	} catch (const std::exception &) {
		return ++caught[0];
	}
}
