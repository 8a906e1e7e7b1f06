"""The library on an emulated PMU."""
import pytest

from inside import USER_ACCESS, cases_of, run_case
from read_cost import instructions_of_a_read


@pytest.mark.parametrize("case", cases_of("test_counting"))
def test_counting(arm64, case):
    run_case(arm64, "test_counting", case)


@pytest.mark.parametrize("case", cases_of("test_sampling"))
def test_sampling(arm64, case):
    run_case(arm64, "test_sampling", case)


@pytest.mark.parametrize("case", cases_of("test_user_reads"))
def test_user_reads(arm64, case):
    with arm64.setting(USER_ACCESS, 1):
        run_case(arm64, "test_user_reads", case)


def test_a_read_takes_at_most_60_instructions(arm64):
    first, second = (instructions_of_a_read(arm64) for _ in range(2))
    assert 10 < first == second <= 60
