"""The manual's links lead somewhere, and its commands work.

A command is what stands in a `sh` block, or after "$ " in a `console` block. Each is run, unless
NOT_RUN gives a reason; then tacho must still accept its flags. One that is neither fails.
"""
import re
import shlex
import shutil
import subprocess

import pytest

from confinement import DENIALS, seccomp
from machine import HAS_PMU, REPOSITORY, tool
from toolchain import install, libraries_in

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]
BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.M | re.S)
SAMPLING = r"\btacho (record|top|flame|stat)\b"

NOT_RUN = {
    "it is system-wide": rf"{SAMPLING}.* (-[a-zA-Z]*[aCGu]|--(all-cpus|cpu|cgroup|uid)\b)",
    "it places a probe": r"\b[uk](ret)?probe:",
    "it needs privilege, or a container": r"^(sudo|docker|kubectl) ",
    "it needs a broker": r"\btacho broker\b|--broker|TACHO_BROKER",
    "it installs, builds or tests tacho": r"^(make|git|dpkg|cd|python3) |^~/tacho/",
    "it serves for ever": r"pprof -http",
    "it samples for ever": rf"{SAMPLING}(?!.*(--duration| -- )).* -[pt] ",
    **({} if HAS_PMU else {"it needs a PMU": r"--on instructions"}),
}
RUN = {"tacho", "build/tacho", "./program", "./service", "./a.out", "cc", "echo", "export", "go",
       "make", "mkfifo", "perf", "sleep"}
SUBSTITUTES = {
    r" \[(OPTIONS|ARGUMENTS)\]": "",
    r"\bCOMMAND\b": "./program",
    r"\bPREFIX\b": '"$PREFIX"',
    r"\b1234\b": '"$SERVICE"',
    r"(--duration|\bsleep) \w+": r"\1 0.4",
    r"\btacho compare\b": "tacho compare --runs 4",
}


def name_of(page):
    return page.name


def commands_of(page):
    commands = []
    for language, text in BLOCK.findall(page.read_text()):
        if language == "sh":
            lines = text.replace("\\\n", " ").splitlines()
        elif language == "console":
            lines = re.findall(r"^\$ (.*)", text, re.M)
        else:
            lines = []
            assert not re.search(r"^(\$ |(build/|sudo )?tacho [a-z]+( -|$))", text, re.M), (
                f"{page.name} has commands in a block that is neither sh nor console")
        for line in lines:
            commands += filter(None, re.split(r"; | && ", re.sub(r"(^| )#.*", "", line).strip()))
    return commands


def reason_not_to_run(command):
    return next((reason for reason, pattern in NOT_RUN.items() if re.search(pattern, command)),
                None)


def commands_to_run(page):
    return [command for command in commands_of(page) if not reason_not_to_run(command)]


def programs_of(command):
    return {next(word for word in shlex.split(stage) if not re.match(r"\w+=", word))
            for stage in command.split(" | ")}


def with_substitutes(command):
    for pattern, substitute in SUBSTITUTES.items():
        command = re.sub(pattern, substitute, command)
    return command


@pytest.fixture(scope="module")
def prefix(scratch):
    """Without a space, at which the examples' $(pkg-config ...) would split it."""
    return install(scratch / "installed")


@pytest.fixture(scope="module")
def home(module_tacho, programs, prefix):
    """The files that the examples take for granted."""
    home = module_tacho.directory
    program = programs.build("stand_in.c", "-g")
    for name in "program", "server", "service", "old":
        module_tacho.copy_in(program, name)
    shutil.copy(tool("true"), home / "new")
    recording = module_tacho.record("./program")
    for name in "old.data", "new.data":
        shutil.copy(recording.path, home / name)
    (home / "stacks.folded").write_text(recording.read("export"))
    (home / "Makefile").write_text("all:\n")
    (home / "workloads").mkdir()
    (home / "workloads/compile.cc").write_text("#include <cstdio>\n")
    (home / "app.c").symlink_to(REPOSITORY / "examples/profile_self.c")
    (home / "examples").symlink_to(REPOSITORY / "examples")
    (home / "build").symlink_to(prefix / "bin")
    return home


@pytest.mark.parametrize("page", list(filter(commands_to_run, PAGES)), ids=name_of)
def test_commands_run(tacho, home, prefix, page):
    commands = commands_to_run(page)
    needed = set().union(*map(programs_of, commands))
    assert needed <= RUN, "add it to RUN if it is harmless, or else to NOT_RUN"
    for name in needed & {"go", "perf"}:
        tool(name)
    shutil.copytree(home, tacho.directory, symlinks=True, dirs_exist_ok=True)
    libraries = libraries_in(prefix)
    environment = {"PATH": f"{prefix}/bin:/usr/bin:/bin", "PREFIX": str(prefix), "BROWSER": "true",
                   "LD_LIBRARY_PATH": str(libraries), "PKG_CONFIG_PATH": f"{libraries}/pkgconfig"}
    script = "\n".join(["trap 'jobs -p | xargs -r kill' EXIT", *map(with_substitutes, commands)])

    if "$SERVICE" in script:
        environment["SERVICE"] = str(tacho.beside(tacho.directory / "service").start().pid)
    result = tacho.beside(tool("bash")).run("-exo", "pipefail", "-c", script,
                                            environment=environment, stdin=subprocess.DEVNULL)
    # Neither of these changes the exit status.
    assert not re.search(r"cannot be preloaded|^tacho.*TACHO_AGENT", result.stderr, re.M)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_tacho_accepts_the_flags_of_what_is_not_run(tacho, page):
    for command in filter(reason_not_to_run, commands_of(page)):
        call = re.search(r"(?:^|[ /])tacho ([a-z].*?)(?: (?:--|[|&]) | [>&]|$)", command)
        if call:
            words = shlex.split(re.sub(r'"\$\(.*\)"', "1234", call[1]))
            # Were --help taken for a workload's argument, there would still be no sampling.
            text = tacho.output(*words, "--help", prepare=seccomp(DENIALS["kill"]))
            assert text.startswith(f"Usage: tacho {words[0]}"), command


@pytest.mark.parametrize("command", [
    "tacho record -ag -- ./program", "tacho stat -C0 -- sleep 1", "build/tacho top --uid me",
    "tacho flame -e cpu-clock -G app --duration 1", "tacho top -p 1234", "sudo sysctl a=1",
    "tacho record --all-cpus --duration 1", "make install"])
def test_what_would_reach_beyond_the_test_is_not_run(command):
    assert reason_not_to_run(command)


def prose_of(page):
    return BLOCK.sub("", page.read_text())


def anchors_of(page):
    """As GitHub makes them."""
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", prose_of(page), re.M)}


def test_links_resolve():
    broken = []
    for page in [*PAGES, REPOSITORY / "CONTRIBUTING.md"]:
        for link in re.findall(r"\]\((?!\w+:)([^)]+)\)", re.sub(r"`[^`]*`", "", prose_of(page))):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            if not target.exists() or anchor and anchor not in anchors_of(target):
                broken.append(f"{page.name}: {link}")
    assert broken == []
