/* For libFuzzer, which passes over flags with two dashes: fuzzer --TARGET [-FLAG...] [INPUT...] */
#include "target.h"

static fuzz_target *target;

const char *__asan_default_options(void);
int LLVMFuzzerInitialize(int *count, char ***words);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

/* It still holds all that one input frees, and spares the page faults of ever new memory. */
__attribute__((visibility("default"))) const char *__asan_default_options(void)
{
	return "quarantine_size_mb=16";
}

int LLVMFuzzerInitialize(int *count, char ***words)
{
	const char *flag = *count > 1 ? (*words)[1] : "";

	target = target_prepare(flag + strspn(flag, "-"));
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	target_run(target, bytes, size);
	return 0;
}
