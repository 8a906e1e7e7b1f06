/* x86-64 frames as cryptographic code makes them. */

#define BEGIN(name) .globl name; .type name, @function; name: .cfi_startproc
#define END(name) .cfi_endproc; .size name, . - name
#define COUNT_DOWN mov $100000000, %ecx; 1: dec %ecx; jnz 1b

	.text

/* The frame is found through a register that no call preserves. */
BEGIN(scratch_register)
	mov %rsp, %r11
	.cfi_def_cfa_register %r11
	sub $200, %rsp
	and $-64, %rsp
	COUNT_DOWN
	mov %r11, %rsp
	.cfi_def_cfa_register %rsp
	xor %eax, %eax
	ret
END(scratch_register)

/* The old stack pointer is in memory, at a place that depends on a second register. */
BEGIN(indexed_memory)
	mov %rsp, %rax
	.cfi_def_cfa_register %rax
	sub $200, %rsp
	and $-64, %rsp
	mov $5, %r9d
	mov %rax, 8(%rsp, %r9, 8)
	/* def_cfa_expression: breg7 8; breg9 0; lit8; mul; plus; deref; plus_uconst 8 */
	.cfi_escape 0x0f, 10, 0x77, 8, 0x79, 0, 0x38, 0x1e, 0x22, 0x06, 0x23, 8
	xor %eax, %eax
	COUNT_DOWN
	mov 8(%rsp, %r9, 8), %rsp
	.cfi_def_cfa %rsp, 8
	ret
END(indexed_memory)

BEGIN(return_address_in_register)
	pop %rdi
	.cfi_adjust_cfa_offset -8
	.cfi_register %rip, %rdi
	movq $0, -8(%rsp)
	COUNT_DOWN
	push %rdi
	.cfi_adjust_cfa_offset 8
	.cfi_offset %rip, -8
	xor %eax, %eax
	ret
END(return_address_in_register)

/* The frame is found through a register that the callee has saved and overwritten. */
BEGIN(saved_register)
	push %r13
	.cfi_adjust_cfa_offset 8
	.cfi_offset %r13, -16
	mov %rsp, %r13
	.cfi_def_cfa_register %r13
	sub $200, %rsp
	and $-64, %rsp
	call overwrites_register
	mov %r13, %rsp
	.cfi_def_cfa_register %rsp
	pop %r13
	.cfi_adjust_cfa_offset -8
	.cfi_restore %r13
	xor %eax, %eax
	ret
END(saved_register)

BEGIN(overwrites_register)
	push %r13
	.cfi_adjust_cfa_offset 8
	.cfi_offset %r13, -16
	xor %r13d, %r13d
	COUNT_DOWN
	pop %r13
	.cfi_adjust_cfa_offset -8
	.cfi_restore %r13
	ret
END(overwrites_register)

	.section .note.GNU-stack, "", @progbits
