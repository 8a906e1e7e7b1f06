/* What processors say of a sample, in the words of `perf script`. */
#include "export/script_hardware.h"

#include "base/text.h"
#include "export/columns.h"
#include "export/digits.h"

static void name_x86_register(struct buffer *out, unsigned number)
{
	static const char *const names[] = { "AX", "BX",    "CX", "DX", "SI", "DI", "BP", "SP",
					     "IP", "FLAGS", "CS", "SS", "DS", "ES", "FS", "GS" };

	if (number < COUNT_OF(names)) {
		buffer_text(out, names[number]);
		return;
	}
	/* An XMM register takes two bits. */
	buffer_text(out, number < 32 ? "R" : "XMM");
	add_decimal(out, number < 32 ? number - 8 : (number - 32) / 2, 0);
}

static void name_arm_register(struct buffer *out, unsigned number, bool is_64)
{
	static const char *const last[2][5] = { { "fp", "ip", "sp", "lr", "pc" },
						{ "lr", "sp", "pc" } };
	const unsigned numbered = is_64 ? 30 : 11, vector_granule = 46;

	if (number - numbered < COUNT_OF(last[0]) && last[is_64][number - numbered]) {
		buffer_text(out, last[is_64][number - numbered]);
	} else if (number == vector_granule) {
		buffer_text(out, "vg");
	} else {
		buffer_char(out, is_64 ? 'x' : 'r');
		add_decimal(out, number, 0);
	}
}

void add_register_name(struct buffer *out, const char *arch, unsigned number, size_t width)
{
	size_t start = out->size;

	arch = arch ?: "";
	if (starts_with(arch, "x86") || (*arch == 'i' && strstr(arch, "86")))
		name_x86_register(out, number);
	else if (starts_with(arch, "aarch64") || starts_with(arch, "arm"))
		name_arm_register(out, number, strstr(arch, "64"));
	else
		buffer_printf(out, "reg%u", number);
	align_right(out, start, width);
}

static uint64_t bits_at(uint64_t word, unsigned shift, unsigned count)
{
	return word >> shift & (BIT(count) - 1);
}

/* Lists the name of each bit that has one, after whatever `out` has from `start` on. */
static void add_alternatives(struct buffer *out, size_t start, uint64_t bits,
			     const char *const *names)
{
	for (; bits; bits >>= 1, names++) {
		if (!(bits & 1) || !*names)
			continue;
		buffer_text(out, out->size > start ? " or " : "");
		buffer_text(out, *names);
	}
}

/* Levels and TLBs say so with the same two bits. */
static void add_outcome(struct buffer *out, size_t start, uint64_t bits)
{
	buffer_text(out, out->size > start ? "" : "N/A");
	buffer_text(out, bits & PERF_MEM_LVL_HIT ? " hit" : "");
	buffer_text(out, bits & PERF_MEM_LVL_MISS ? " miss" : "");
}

static void add_level(struct buffer *out, uint64_t source)
{
	static const char *const by_bit[14] = { "N/A",
						NULL,
						NULL,
						"L1",
						"LFB/MAB",
						"L2",
						"L3",
						"Local RAM",
						"Remote RAM (1 hop)",
						"Remote RAM (2 hops)",
						"Remote Cache (1 hop)",
						"Remote Cache (2 hops)",
						"I/O",
						"Uncached" };
	static const char *const by_number[16] = { [9] = "CXL", "I/O",	"Any cache", "LFB/MAB",
						   "RAM",	"PMEM", "N/A" };
	static const char *const distances[8] = { NULL, "core, same node ", "node, same socket ",
						  "socket, same board ", "board " };
	const unsigned hops_shift = 43;
	uint64_t bits = bits_at(source, PERF_MEM_LVL_SHIFT, 14);
	uint64_t number = bits_at(source, PERF_MEM_LVLNUM_SHIFT, 4);
	const char *distance = distances[bits_at(source, hops_shift, 3)];
	size_t start = out->size;

	buffer_text(out, bits_at(source, PERF_MEM_REMOTE_SHIFT, 1) ? "Remote " : "");
	buffer_text(out, distance ?: "");
	size_t list = out->size;

	add_alternatives(out, list, distance ? 0 : bits, by_bit);
	if (number) {
		buffer_text(out, out->size > list ? " or " : "");
		buffer_text(out, by_number[number] ?: "L");
		if (!by_number[number])
			add_decimal(out, number, 0);
	}
	add_outcome(out, start, bits);
}

void add_data_source(struct buffer *out, uint64_t source)
{
	static const char *const operations[] = { "N/A", "LOAD", "STORE", "PFETCH", "EXEC", "No" };
	static const char *const snoops[] = { "N/A", "None", "Hit", "Miss", "HitM", "Fwd", "Peer" };
	static const char *const tlbs[] = { "N/A", NULL, NULL, "L1", "L2", "Walker", "Fault" };
	static const char *const locks[] = { "No", "N/A", "Yes", "N/A" };
	static const char *const blocks[] = { " N/A", " Data", " Addr", " Data Addr" };
	uint64_t tlb = bits_at(source, PERF_MEM_TLB_SHIFT, 7);
	uint64_t block = bits_at(source, PERF_MEM_BLK_SHIFT, 3);

	buffer_text(out, "|OP ");
	buffer_text(out, operations[__builtin_ctzll(source | BIT(5))]);
	buffer_text(out, "|LVL ");
	add_level(out, source);
	buffer_text(out, "|SNP ");
	size_t start = out->size;

	add_alternatives(out, start,
			 bits_at(source, PERF_MEM_SNOOP_SHIFT, 5) |
				 bits_at(source, PERF_MEM_SNOOPX_SHIFT, 2) << 5,
			 snoops);
	add_outcome(out, start, 0);
	buffer_text(out, "|TLB ");
	start = out->size;
	add_alternatives(out, start, tlb, tlbs);
	add_outcome(out, start, tlb);
	buffer_text(out, "|LCK ");
	buffer_text(out, locks[bits_at(source, PERF_MEM_LOCK_SHIFT, 2)]);
	buffer_text(out, "|BLK ");
	buffer_text(out, blocks[block & PERF_MEM_BLK_NA ? 0 : block >> 1]);
}

void add_page_size(struct buffer *out, uint64_t size)
{
	const char *unit = "BKMG";

	if (!size) {
		buffer_text(out, "N/A");
		return;
	}
	for (; size >= KIB && unit[1]; unit++)
		size /= KIB;
	add_decimal(out, size, 0);
	buffer_char(out, *unit);
}

const char *branch_kind(const struct perf_branch_entry *branch)
{
	static const char *const kinds[16] = { "",	   "COND", "UNCOND",  "IND",	"CALL",
					       "IND_CALL", "RET",  "SYSCALL", "SYSRET", "COND_CALL",
					       "COND_RET", "ERET", "IRQ",     "SERROR", "NO_TX" };
	static const char *const further_kinds[16] = { "FAULT_ALGN", "FAULT_DATA", "FAULT_INST",
						       "ARCH_1",     "ARCH_2",	   "ARCH_3",
						       "ARCH_4",     "ARCH_5" };
	const unsigned further_shift = 26;
	uint64_t words[3];

	/* Older headers have no name for those bits. */
	memcpy(words, branch, sizeof(words));
	return kinds[branch->type] ?: further_kinds[bits_at(words[2], further_shift, 4)] ?: "";
}

void add_branch_flags(struct buffer *out, const struct perf_branch_entry *branch)
{
	buffer_text(out, branch->predicted ? "/P" : branch->mispred ? "/M" : "/-");
	buffer_text(out, branch->in_tx ? "/X" : "/-");
	buffer_text(out, branch->abort ? "/A/" : "/-/");
	add_decimal(out, branch->cycles, 0);
	buffer_char(out, '/');
	buffer_text(out, branch_kind(branch));
	buffer_char(out, ' ');
}
