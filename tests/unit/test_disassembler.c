/* Machine code of both architectures, whichever this machine has. */
#include <elf.h>

#include "base/scoped.h"
#include "support/check.h"
#include "symbol/disassembler.h"

struct example {
	const char *bytes, *text;
	size_t size;
	uint64_t target; /* from address 0x1000 */
};

static void check(uint16_t machine, const struct example *examples, size_t count)
{
	struct disassembler *disassembler = NULL;
	struct decoded_instruction decoded;

	assert_ok(disassembler_open(machine, false, &disassembler));
	for (const struct example *example = examples; example < examples + count; example++) {
		scoped_memory uint8_t *bytes = exact_copy(example->bytes, example->size);

		disassembler_decode(disassembler, bytes, example->size, 0x1000, &decoded);
		assert_int_equal(decoded.size, example->size);
		assert_contains(decoded.text, example->text);
		assert_int_equal(decoded.has_target ? decoded.target : 0, example->target);
	}
	disassembler_close(disassembler);
}

TEST(arm64)
{
	static const struct example examples[] = {
		{ "\x04\x00\x00\x94", "bl", 4, 0x1010 },  { "\xe1\xff\xff\x54", "b.ne", 4, 0xffc },
		{ "\x40\x00\x18\x36", "tbz", 4, 0x1008 }, { "\x00\x00\x3f\xd6", "blr", 4, 0 },
		{ "\x00\x40\x00\x91", "add", 4, 0 },	  { "\xff\xff\xff\xff", "", 4, 0 },
	};

	check(EM_AARCH64, examples, COUNT_OF(examples));
}

TEST(x86_64)
{
	static const struct example examples[] = {
		{ "\xe8\x0b\x00\x00\x00", "call", 5, 0x1010 },
		{ "\xf2\xeb\x05", "jmp", 3, 0x1008 },
		{ "\xff\x24\x25\x00\x20\x00\x00", "jmp", 7, 0 },
		{ "\xc5\xf8\x77", "vzeroupper", 3, 0 },
		{ "\x62\xf2\x75\x48\x50\x54\x18\x01", "", 8, 0 },
	};

	check(EM_X86_64, examples, COUNT_OF(examples));
}

TEST(other_machine)
{
	struct disassembler *disassembler = NULL;

	assert_fails(disassembler_open(EM_RISCV, false, &disassembler), ENOTSUP);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(arm64),
		cmocka_unit_test(x86_64),
		cmocka_unit_test(other_machine),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
