/* Registers, calls and signal frames of 32-bit programs on x86-64. */
#include "unwind/x86.h"

enum {
	EAX,
	ECX,
	EDX,
	EBX,
	ESP,
	EBP,
	ESI,
	EDI,
	EIP
};

static const uint8_t dwarf_by_perf_number[] = { EAX, EBX, ECX, EDX, ESI, EDI, EBP, ESP, EIP };
static const uint8_t signal_context_order[] = { EDI, ESI, EBP,	       ESP,	    EBX, EDX,
						ECX, EAX, NO_REGISTER, NO_REGISTER, EIP };

/* For handlers with SA_SIGINFO, and for those without: pop %eax; mov $N, %eax; int $0x80. */
static const struct signal_return signal_returns[] = {
	{ "\xb8\xad\x00\x00\x00\xcd\x80", 7, 176, 0 },
	{ "\x58\xb8\x77\x00\x00\x00\xcd\x80", 8, 20, 4 },
};

static bool ends_in_syscall(const uint8_t before[CALL_WINDOW])
{
	return before[CALL_WINDOW - 2] == 0xcd && before[CALL_WINDOW - 1] == 0x80;
}

static uint64_t address_mask(void)
{
	return UINT32_MAX;
}

const struct arch arch_i386 = {
	.elf_machine = EM_386,
	.word_size = 4,
	.pc = EIP,
	.sp = ESP,
	.fp = EBP,
	.link = NO_REGISTER,
	.preserved_registers = BIT(EBX) | BIT(ESP) | BIT(EBP) | BIT(ESI) | BIT(EDI),
	.syscall_register = EAX,
	.clone_syscall = 120,
	.perf_register_mask = BIT(COUNT_OF(dwarf_by_perf_number)) - 1,
	.dwarf_by_perf_number = dwarf_by_perf_number,
	.signal_returns = signal_returns,
	.signal_return_count = COUNT_OF(signal_returns),
	.signal_context_order = signal_context_order,
	.signal_context_count = COUNT_OF(signal_context_order),
	.describe = i386_describe,
	.ends_in_call = x86_ends_in_call,
	.ends_in_syscall = ends_in_syscall,
	.pushed_by_plt = x86_pushed_by_plt,
	.is_new_thread = x86_is_new_thread,
	.address_mask = address_mask,
};
