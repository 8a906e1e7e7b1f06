/* Each reason for the kernel to refuse an event has its own message and remedy. */
#include "event/refusal.h"
#include "support/check.h"

static void assert_explains(int errnum, int tid, struct allowance allowance, const char *cause,
			    const char *remedy)
{
	struct event event = { .name = "cycles" };
	struct tacho_error *error =
		explain_refusal(&event, (struct event_place){ tid, 0, -1, -1 }, errnum, &allowance);

	assert_int_equal(tacho_error_errno(error), errnum);
	assert_contains(tacho_error_message(error), "cycles");
	assert_contains(tacho_error_message(error), cause);
	assert_contains(tacho_error_remedy(error), remedy);
	tacho_error_free(error);
}

TEST(no_pmu)
{
	assert_explains(ENOENT, 0, (struct allowance){ .paranoid = 2 }, "no counter", "cpu-clock");
}

TEST(the_paranoid_level)
{
	struct allowance debian = { .paranoid = 3, .has_perfmon = true };

	assert_explains(EACCES, 0, (struct allowance){ .paranoid = 2 }, "is 2", "paranoid=1");
	assert_explains(EACCES, -1, (struct allowance){ .paranoid = 1 }, "is 1", "paranoid=0");
	assert_explains(EACCES, 0, debian, "is 3", "paranoid=1");
}

TEST(seccomp)
{
	struct allowance filtered = { .paranoid = 2, .under_seccomp = true };

	assert_explains(EPERM, 0, filtered, "seccomp", "Docker");
	assert_explains(EACCES, 0, filtered, "is 2", "paranoid=1");
}

TEST(a_missing_capability)
{
	assert_explains(EACCES, 0, (struct allowance){ .paranoid = 1 }, "CAP_PERFMON", "setcap");
}

TEST(a_probe_that_needs_more_than_perfmon)
{
	struct event event = { .name = "uprobe:/bin/sh:main", .probe = "/bin/sh" };
	struct allowance perfmon = { .paranoid = 2, .has_perfmon = true };
	struct tacho_error *error =
		explain_refusal(&event, (struct event_place){ 0, 0, -1, -1 }, EACCES, &perfmon);

	assert_contains(tacho_error_remedy(error), "CAP_SYS_ADMIN");
	tacho_error_free(error);
}

TEST(a_security_module)
{
	struct allowance root = { .paranoid = 2, .has_perfmon = true, .has_sys_admin = true };

	assert_explains(EACCES, 0, root, "even with privilege", "lockdown");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(no_pmu),
		cmocka_unit_test(the_paranoid_level),
		cmocka_unit_test(seccomp),
		cmocka_unit_test(a_missing_capability),
		cmocka_unit_test(a_probe_that_needs_more_than_perfmon),
		cmocka_unit_test(a_security_module),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
