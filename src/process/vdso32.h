/* The vDSO that this kernel gives to 32-bit x86 programs. */
#pragma once

#include "elf/image.h"

/* Runs a process for a moment. NULL if the kernel runs no such programs. */
struct elf_image *vdso32_open(void);
