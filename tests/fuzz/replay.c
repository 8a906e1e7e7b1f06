/* Gives files to a target without libFuzzer, so with any compiler: replay TARGET FILE... */
#include "base/file.h"
#include "target.h"

int main(int count, char **words)
{
	fuzz_target *target = target_prepare(count > 1 ? words[1] : "");

	for (int i = 2; i < count; i++) {
		scoped_buffer input = { 0 };

		fprintf(stderr, "%s\n", words[i]);
		require(file_read_all(words[i], &input));
		target_run(target, input.bytes, input.size);
	}
	return 0;
}
