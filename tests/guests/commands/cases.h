/* For cmocka programs, whose tests pytest runs one at a time. */
#pragma once

#include <tacho/tacho.h>

#include "../../unit/support/check.h"

/* An argument picks tests by a pattern. */
#define run_tests_named(argv, tests) \
	(cmocka_set_test_filter((argv)[1]), cmocka_run_group_tests(tests, NULL, NULL))
