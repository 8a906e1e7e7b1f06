// Inlined functions of every kind. It is compiled twice, once with SECOND, to make two units.
#include "burn.h"

#define ALWAYS __attribute__((always_inline))

namespace shapes
{
template <typename T> struct Box {
	volatile T content;

	ALWAYS explicit Box(T value) : content(value)
	{
	}

	ALWAYS void stir(int times)
	{
		while (times--)
			content = content * 3 + 1;
	}
};

int other(int times);
} // namespace shapes

#ifdef SECOND
int shapes::other(int times)
{
	Box<unsigned> box(7);

	box.stir(times);
	return box.content & 1;
}
#else
namespace
{
// Its address is taken too. GCC gives it no mangled name, and calls the type "long unsigned int".
template <typename T> ALWAYS inline void both(int times)
{
	shapes::Box<T>(1).stir(times);
}

struct Local {
	ALWAYS static void only_inlined(int times)
	{
		both<unsigned long>(times);
	}
};
} // namespace

void (*volatile pointer)(int) = both<unsigned long>;

int main(int count, char **)
{
	auto step = [count]() ALWAYS { Local::only_inlined(count * 50000); };

	REPEAT_FOR(40, step());
	pointer(count);
	return shapes::other(count) > 1;
}
#endif
