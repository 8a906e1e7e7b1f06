"""`stat --topdown` on CPUs, through the stand-in for the kernel's driver."""
from counts import parse_lines
from packages import REPOSITORY, run
from processors import BIG_CORE, PMUS, SMALL_CORE, shares


def test_shares_by_cpu(x86, tmp_path):
    library = tmp_path / "processor.so"
    run("gcc", "-O2", "-shared", "-fPIC", REPOSITORY / "tests/programs/processor.c", "-o", library)
    x86.write("/tmp/processor.so", library.read_bytes())

    def stat(processor, flags):
        files = "".join(f"mkdir -p {pmu}/events {pmu}/format; echo {text} >{pmu}/{file}\n"
                        for pmu, texts in PMUS[processor].items() for file, text in texts.items())
        return parse_lines(x86.run(
            f"cd $(mktemp -d); {files} LD_PRELOAD=/tmp/processor.so PROCESSOR={processor} "
            f"PROCESSOR_PMUS=$PWD PROCESSOR_LOG=/dev/null tacho stat -j --topdown {flags} -- "
            "sh -c 'taskset -c 0 true; taskset -c 1 true'").stderr)

    assert shares(stat("intel", "-a")) == BIG_CORE
    lines = stat("hybrid", "-A -C 0,1")
    for cpu, expected in ("0", SMALL_CORE), ("1", BIG_CORE):
        assert shares([line for line in lines if line["cpu"] == cpu]) == expected
