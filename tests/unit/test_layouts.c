/* The layouts that machine code shows, against the CFI that its compiler wrote. */
#include <fcntl.h>

#include "base/scoped.h"
#include "support/check.h"
#include "unwind/analysis.h"
#include "unwind/rule.h"

enum {
	STRIDE = 23 /* calls */
};

struct tally {
	size_t asked, unknown, wrong;
};

/* With a frame pointer, either may count from that instead. */
static bool agree(const struct arch *arch, struct rule rule, struct layout layout)
{
	if (layout.kind != LAYOUT_FOUND || layout.sp.is_loaded)
		return false;
	if (layout.sp.base == (rule.kind == RULE_FROM_SP ? arch->sp : arch->fp))
		return layout.sp.offset == rule.cfa_offset &&
		       (!rule.fp_offset || layout.fp.offset == rule.cfa_offset + rule.fp_offset);
	return rule.fp_offset && layout.sp.offset - layout.fp.offset == -rule.fp_offset;
}

static void compare_calls(struct analysis *analysis, const struct code *described,
			  const struct cfi_entry *entry, struct tally *tally)
{
	const struct arch *arch = analysis->reader.arch;
	const struct code *bare = analysis->reader.code;
	static size_t calls;
	struct instruction next;
	uint64_t end;

	for (uint64_t address = entry->start; address < entry->end; address += next.size) {
		code_reader_describe(&analysis->reader, address, &next);
		if (!is_call(&next) || calls++ % STRIDE ||
		    !elf_offset_of(bare->elf, address + next.size, &end))
			continue;
		struct rule rule = rule_make(arch, described, end - 1);

		if (rule.kind > RULE_FROM_FP)
			continue;
		struct layout layout =
			analysis_layout(analysis, arch, bare, end, true, FROM_ANYWHERE);

		tally->asked++;
		tally->unknown += layout.kind == LAYOUT_UNKNOWN;
		tally->wrong += layout.kind != LAYOUT_UNKNOWN && !agree(arch, rule, layout);
	}
}

static void compare(const struct arch *arch, const char *path)
{
	struct code described = { .elf = elf_open(open(path, O_RDONLY | O_CLOEXEC)) };
	const struct code bare = { .id = arch->elf_machine, .elf = described.elf };
	const struct cfi_table *table = &described.eh_frame;
	struct tally tally = { 0 };
	struct cfi_entry entry;

	if (!described.elf)
		skip_because("%s is not installed", path);
	scoped_memory struct analysis *analysis = calloc(1, sizeof(*analysis));

	assert_non_null(analysis);
	cfi_table_load_eh_frame(&described.eh_frame, described.elf);
	analysis->reader.arch = arch;
	analysis->reader.code = &bare;
	for (size_t i = 0; i < table->count; i++)
		if (cfi_table_find(table, table->start_base + (uint64_t)table->index[i].start,
				   &entry))
			compare_calls(analysis, &described, &entry, &tally);
	print_message("%zu calls, %zu unknown, %zu wrong\n", tally.asked, tally.unknown,
		      tally.wrong);
	assert_true(tally.asked > 300);
	/* No way leads to the cleanups of exceptions but through the C++ runtime. */
	assert_true(tally.unknown < tally.asked / 25);
	/* A walk still checks each return address against its call. */
	assert_true(tally.wrong <= tally.asked / 200);
	cfi_table_deinit(&described.eh_frame);
	elf_close(described.elf);
}

TEST(libc_of_x86_64)
{
	compare(&arch_x86_64, "/usr/lib/x86_64-linux-gnu/libc.so.6");
}

TEST(libc_of_32_bit_x86)
{
	compare(&arch_i386, "/usr/lib32/libc.so.6");
}

TEST(libc_of_arm64)
{
	compare(&arch_arm64, "/usr/aarch64-linux-gnu/lib/libc.so.6");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(libc_of_x86_64),
		cmocka_unit_test(libc_of_32_bit_x86),
		cmocka_unit_test(libc_of_arm64),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
