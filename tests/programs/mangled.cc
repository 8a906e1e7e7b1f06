// Spins in functions whose names need demangling.
#include <utility>

#include "burn.h"

namespace
{
FRAME void hidden()
{
	burn(15);
}
} // namespace

namespace shop
{
template <typename Item, int Size> struct Box {
	FRAME void operator()(Item)
	{
		burn(15);
	}
};

template <int... Numbers> FRAME void lengthy(std::integer_sequence<int, Numbers...>)
{
	burn(15);
}

// Symbols as GCC's splitting and LLVM's link-time optimisation make them.
void rare() __asm__("_ZN4shop4rareEv.cold");
void promoted() __asm__("_ZN4shop8promotedEv.llvm.1234567890");
void plain() __asm__("plain.llvm.987654321");

FRAME void rare()
{
	burn(15);
}

FRAME void promoted()
{
	burn(15);
}

FRAME void plain()
{
	burn(15);
}
} // namespace shop

int main()
{
	hidden();
	shop::Box<unsigned long, 3>()(0);
	shop::lengthy(std::make_integer_sequence<int, 400>());
	shop::rare();
	shop::promoted();
	shop::plain();
}
