/* cmocka, and the few things that every test adds to it. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/buffer.h"
#include "base/numbers.h"

#define TEST(name) static void name(__attribute__((unused)) void **state)

/* test_unit.py looks for the prefix. */
#define skip_because(format, ...)                                      \
	do {                                                           \
		print_message("skipped: " format "\n", ##__VA_ARGS__); \
		skip();                                                \
	} while (0)

#define assert_ok(call)                                              \
	do {                                                         \
		struct tacho_error *error_ = (call);                 \
		if (error_)                                          \
			fail_msg("%s", tacho_error_message(error_)); \
	} while (0)

/* Whether the kernel, asked directly, lets this process do all that root can with events. */
bool may_open_any_event(void);

/* For opening events. A denial is a failure unless this machine has a reason for one. */
#define assert_ok_or_skip(call)                                                         \
	do {                                                                            \
		struct tacho_error *denied_ = (call);                                   \
		int errnum_ = denied_ ? tacho_error_errno(denied_) : 0;                 \
		if ((errnum_ == EACCES || errnum_ == EPERM) && !may_open_any_event()) { \
			print_message("skipped: %s\n", tacho_error_message(denied_));   \
			tacho_error_free(denied_);                                      \
			skip();                                                         \
		} else {                                                                \
			assert_ok(denied_);                                             \
		}                                                                       \
	} while (0)

#define assert_fails(call, errnum)                                   \
	do {                                                         \
		struct tacho_error *error_ = (call);                 \
		assert_non_null(error_);                             \
		assert_int_equal(tacho_error_errno(error_), errnum); \
		tacho_error_free(error_);                            \
	} while (0)

#define assert_contains(text, part)                              \
	do {                                                     \
		if (!strstr(text, part))                         \
			fail_msg("'%s' lacks '%s'", text, part); \
	} while (0)

/* The same sequence on every run, so that a failure can be repeated. */
static inline uint64_t random_below(uint64_t *seed, uint64_t limit)
{
	return hash_mix(0, hash_mix(0, ++*seed)) % limit;
}

/* A copy with nothing after it, so that the address sanitizer sees a read past its end. */
void *exact_copy(const void *bytes, size_t size);
