"""What the agent's tests share, and running tests/programs/obedient.c with one on its own."""
import pytest

from driver import Recording
from machine import REPOSITORY

ENGINES = {"agent": ("--engine", "agent", "-e", "cpu-clock", "-F", "5000"),
           "timer": ("--engine", "timer", "-F", "5000")}
each_engine = pytest.mark.parametrize("flags", ENGINES.values(), ids=ENGINES)
FAULTS = "-e page-faults:u -c 1 -g"
INCLUDE = f"-I{REPOSITORY}/include"


def time_in(recording, *functions):
    """The weight of the samples whose stacks have all these."""
    return sum(sample.period for sample in recording.samples
               if set(functions) <= {frame.function for frame in sample.frames})


def agent_library(programs):
    return programs.from_build("libtacho-agent.so.0")


def obedient_with_api(programs):
    library = agent_library(programs)
    return programs.build("obedient.c", "-DWITH_API", INCLUDE, library,
                          f"-Wl,-rpath,{library.parent}")


def touched(tacho, name="perf.data", *flags):
    stacks = Recording(tacho, name=name).export(*flags)
    return stacks.where(lambda stack: stack.user[-1:] == ("touch",)).count


def touched_in_each(tacho, pattern="*.data*"):
    """Sorted, and without the files that have no such fault."""
    return sorted(filter(None, (touched(tacho, path.name)
                                for path in tacho.directory.glob(pattern))))


def ask(process, line):
    process.stdin.write(f"{line}\n".encode())
    process.stdin.flush()
    return int(process.stdout.readline())
