"""Runs tests/programs/obedient.c with an agent that is on its own."""
from driver import Recording
from machine import REPOSITORY

FAULTS = "-e page-faults:u -c 1 -g"
INCLUDE = f"-I{REPOSITORY}/include"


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
