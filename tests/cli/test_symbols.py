"""Symbols that do not say plainly what they name: twins, stubs and other languages."""
import platform
import re

import pytest

from driver import EVERY_FAULT, EVERY_FAULT_WITH_STACK
from machine import BUILD, tool
from outputs import Stacks, parse_table
from toolchain import LIBRARY, SOURCES, run_tool, symbols

TWINS = "add_prices or count_visitors"
FAULTS = 40
NOT_BY_GCC = ("-fno-ipa-icf", "-ffunction-sections")
FOLDERS = {
    **{linker: (*NOT_BY_GCC, f"-fuse-ld={linker}", "-Wl,--icf=all")
       for linker in ("lld", "gold", "mold")},
    "gcc": ("-DLINKAGE=static",),
    "lto": ("-flto",),
}
only_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="this is no x86 machine")


def functions_of(path):
    return run_tool(BUILD / "tests" / "function_lister", path).splitlines()


def faults_in(stacks, *ending):
    return stacks.where(lambda stack: stack.user[-len(ending):] == ending).count


@pytest.mark.parametrize("folder", FOLDERS)
def test_twins_have_both_names_and_neither_ones_lines(anyone, programs, folder):
    recording = anyone.record(programs.build("twins.c", "-g", *FOLDERS[folder]),
                              flags=EVERY_FAULT_WITH_STACK)
    assert faults_in(recording.stacks, "main", TWINS) == FAULTS
    with_inlined = Stacks.parse(recording.read("export", "--format", "folded"))
    assert faults_in(with_inlined, "main", TWINS) == FAULTS
    listing = anyone.run("annotate", "--stdio", "add_prices")
    assert TWINS in listing.stdout and "twins.c" not in listing.stdout
    assert "folded" in listing.stderr and "-g" not in listing.stderr


def test_twins_are_found_by_a_name_that_is_not_shown(tacho, programs):
    program = programs.build("twins.c", "-DMANY", "-O1", *FOLDERS["lld"])
    recording = tacho.record(program, flags=EVERY_FAULT)
    name = " or ".join(f"a00{i}" for i in range(8)) + " or 94 more"
    assert name in parse_table(recording.read("report", environment={"COLUMNS": "500"}))
    for flags in ("--symbols", "add_prices"), ("--focus", "^add_prices$"):
        assert {stack.user: n for stack, n in recording.export(*flags).items()} == {(name,): FAULTS}
    assert name not in recording.export("--ignore", "^add_prices$").functions
    assert name in tacho.run("annotate", "--stdio", "add_prices").stdout


SPLIT_TWINS = """
__attribute__((cold)) void fail(long);
#define BODY (long n) { for (volatile long i = 0; i < n; i++) if (i == 7) fail(i), fail(n); }
__attribute__((noinline)) static void count_visitors BODY
__attribute__((noinline)) static void add_prices BODY
void both(long n) { count_visitors(n); add_prices(n + 1); }
"""


@only_x86
def test_cold_part_of_twins_has_both_names(tacho):
    (tacho.directory / "a.c").write_text(SPLIT_TWINS)
    run_tool("gcc", "-O2", *LIBRARY, "a.c", "-o", "a.so", cwd=tacho.directory)
    assert "count_visitors.cold" in symbols(tacho.directory / "a.so")
    assert [name for name in functions_of(tacho.directory / "a.so")
            if "count_visitors" in name] == [TWINS, TWINS]


NUMBERED = """
#define BODY(step) (long n) { for (volatile long i = 0; i < n; i = i + step); }
struct MD4 { void add(long); }; void MD4::add BODY(1)
struct MD5 { void add(long); }; void MD5::add BODY(1)
namespace bus { void readI2C1 BODY(2) void readI2C2 BODY(2) }
struct Vec2 { Vec2(long); }; Vec2::Vec2 BODY(3)
"""


def test_a_digit_in_a_name_is_no_variant_of_a_constructor(tacho):
    (tacho.directory / "a.cc").write_text(NUMBERED)
    run_tool("g++", "-O2", *LIBRARY, *FOLDERS["lld"], "-fvisibility=protected", "a.cc",
             "-o", "a.so", cwd=tacho.directory)
    assert {"MD4::add or MD5::add", "bus::readI2C1 or bus::readI2C2",
            "Vec2::Vec2"} <= set(functions_of(tacho.directory / "a.so"))


ALIASES = """
#define ALIAS(name, target, ...) int name(int) __attribute__((alias(#target), ##__VA_ARGS__));
int parse(int x) { return x + 1; }
ALIAS(__lib_parse, parse) ALIAS(INT_parse, parse) ALIAS(scan, parse, weak)
#ifdef ANY_NAME
ALIAS(read_in, parse) ALIAS(inner, parse, visibility("hidden"))
#endif
int first_try(int x) { return x + 2; }
int second_try(int x) { return x + 3; }
__asm__(".symver first_try, print@V1; .symver second_try, print@@V2");
"""


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
def test_aliases_keep_one_name(tacho, linker):
    (tacho.directory / "a.c").write_text(ALIASES)
    (tacho.directory / "a.map").write_text("V1 { global: *; }; V2 { } V1;")
    run_tool("gcc", "-O2", "-shared", "-fPIC", f"-fuse-ld={linker}", "-Wl,--version-script=a.map",
             *["-DANY_NAME"] * (linker == "bfd"), "a.c", "-o", "a.so", cwd=tacho.directory)
    names = functions_of(tacho.directory / "a.so")
    assert names and [name for name in names if " or " in name] == []


def test_a_static_function_has_its_weak_name_alone(tacho):
    (tacho.directory / "a.c").write_text("""
        static int fallback(int x) { return x + 1; }
        int hook(int) __attribute__((weak, alias("fallback")));""")
    run_tool("gcc", "-O2", *LIBRARY, "-fuse-ld=bfd", "a.c", "-o", "a.so", cwd=tacho.directory)
    assert "fallback" in symbols(tacho.directory / "a.so")
    assert "hook" in functions_of(tacho.directory / "a.so")


@pytest.mark.parametrize("library", ["libc.so.6", "libm.so.6", "libstdc++.so.6"])
def test_aliases_of_the_systems_libraries_keep_one_name(library):
    names = functions_of(run_tool("g++", f"-print-file-name={library}").strip())
    # GCC has folded a few small virtual functions of the C++ library.
    assert len(names) > 300 and [name for name in names if " or " in name and
                                 not re.search(r"::(do_\w+|what|__is_\w+) or ", name)] == []


@only_x86
@pytest.mark.parametrize("linker", ["bfd", "lld", "mold"])
def test_samples_in_the_stub_of_an_indirect_function(anyone, programs, linker):
    program = programs.build("ifunc_stub.c", "-fno-pie", "-no-pie", f"-fuse-ld={linker}")
    stacks = anyone.record(program, flags=EVERY_FAULT).stacks
    assert faults_in(stacks, "scale@plt") == FAULTS


STUB_MACHINES = {
    "x86-64": (["gcc"], ["bfd", "gold", "lld", "mold"], "elf_x86_64"),
    "ibt": (["gcc", "-fcf-protection"], ["bfd -z ibtplt", "lld -z force-ibt"], "elf_x86_64"),
    "i386": (["gcc", "-m32"], ["bfd", "gold", "lld", "mold"], "elf_i386"),
    "arm64": (["clang", "--target=aarch64-linux-gnu"], ["lld", "lld -z force-bti", "mold"],
              "aarch64linux"),
}


@only_x86
@pytest.mark.parametrize("machine", STUB_MACHINES)
def test_stub_of_an_indirect_function_from_every_linker(tacho, machine):
    compiler, linkers, emulation = STUB_MACHINES[machine]
    run_tool(*compiler, "-O2", "-fPIC", "-ffreestanding", "-DBARE", "-c", SOURCES / "ifunc_stub.c",
             "-o", "a.o", cwd=tacho.directory)
    for linker, *flags in map(str.split, linkers):
        for kind in ["-static"], ["-pie"], ["-shared"], ["-shared", "-z", "now"]:
            run_tool(tool(f"ld.{linker}"), "-m", emulation, *flags, *kind, "-e", "main", "a.o",
                     "-o", "a.out", cwd=tacho.directory)
            names = functions_of(tacho.directory / "a.out")
            stubs = [name for name in names if name.endswith("@plt")]
            assert stubs == ["scale@plt"] and "pick_version" in names, (linker, flags, kind)


LOOK_ALIKES = {"foo__bar", "foo__bar.part.0", "Get_cpu_info"}


def test_languages_are_told_from_c_by_other_symbols(tacho, programs):
    program = programs.build("other_languages.c", "-g", "-DWITH_RUNTIMES")
    assert set(functions_of(program)) >= LOOK_ALIKES | {
        "till", "till.nested", "shop.check_out", 'shop."+"', "system.img_int.image",
        "Main.check_out'", "orders.take_away", "net/url.URL.Set_path", "PAY-BILL"}
    recording = tacho.record(program, flags=EVERY_FAULT)
    stacks = Stacks.parse(recording.read("export", "--format", "folded"))
    assert faults_in(stacks, "main", "shop.add_up") == 1


def test_names_stay_without_those_symbols(programs):
    assert set(functions_of(programs.build("other_languages.c"))) >= LOOK_ALIKES | {
        "shop__check_out__2", "Main_checkzuoutzq_info", "take_away__orders_12",
        "net_1url.URL.Set__path", "PAY__BILL"}
