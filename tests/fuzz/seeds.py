"""What each target starts from. They are the same in every run."""
import gzip
import sys
import tempfile
from pathlib import Path
from struct import pack, unpack_from

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "cli"))

from perf_data import ZSTD_START  # noqa: E402
from seed_recordings import RECORDED, recordings, sized, words  # noqa: E402
from toolchain import SOURCES, run_tool  # noqa: E402

FOLDED = """\
# comment
app;main;f<a, b>(int) const;g_[i];Ü_[j] 4
app 1;[truncated];[libx.so+0x1a20]\t2.0
app;read;vfs_read_[k];[blocked] 18000000000
"""
SCRIPT = """\
Web 2  70/71 [003]  5.000001:     250000 cpu-clock:u:
\tffffffff81000010 vfs_read+0x10 ([kernel.kallsyms])
\t            113c small+0x13 (inlined)
  small.h:12 (inlined)
\t            113c _ZN2ns5parseEv+0x13 (/opt/my (old) app (deleted))
\t    7f89cc46a890 LCounter;::count+0x50 (/tmp/perf-70.map)
\t            2000 [unknown] (/lib/libx.so)

cc    72 [000]  5.000002: PERF_RECORD_LOST lost 3
cc    72 [000]  5.000003:     100 blocked:
\t            1200 memcpy@@GLIBC_2.14+0x2 (/lib/libc.so.6)

cc    72 [000]  5.000004: sched:sched_switch: prev_comm=cc prev_pid=72
"""
ONE_LINE = "              cc    72 cycles:      401060 main+0x20 (/opt/app)\n"
EVENTS = ["cycles:ppu,{instructions,cs:k}:S", "L1-dcache-load-misses,r1a8:uH", "sched:sched_*:k",
          "cpu_core/event=0x1f3,umask=2,wide=1,name='a,b',period=9/u", "retiring,uncore_imc/reads/",
          "cpu_core/by-unit,umask=1,config1=2,freq=99/", "page-faults/period=2,name=x/",
          "mem:0x1000/4:rw:u", "kretprobe:vfs_read", "kprobe:ext4_sync+0x10:k",
          "uprobe:/a.out:main+4", "core::L2_LINES:S:u=1,L2_LINES.S:k"]
SYMBOLS = ["_ZZN4shop4manyITpTkNS_6NumberEJilEEEvDpT_ENKUlTyTniT_E_clIiLi1EEEDaS3_Q6NumberITL0__E",
           "_ZNW4shop1S1fEv.cold or _ZN1AcvT_IiEEv@V1", "_ZN1a9_$LT$b..c17h0123456789abcdefE",
           "_RINvC1a1fFG0_RL0_hEuKoffffffffffffffffff_B2_E", "_RNvC1au9gre_6ka8i",
           "_D4shop4cart__T5twiceTiVAyaa1_28ZQjFNaNkMAiZi", "_DTi16_D4shop3sumMxFZi",
           "camlStdlib__List.$2b_380", "__shop.impl_MOD_add", "_QMshopFaPb", "_i_Cart_Extra_a_b_",
           "P$U$_$TCART_$_TOTAL$A$$B_$$_$plus$C", "base_GHCziShow_zdwZ2Tz3bbU_con_info",
           "(Ada)shop__B_1__tTK__Oadd__2", "(gccgo)net_1url.U_u00f6__a", "(Nim)add__aZb95c_u1",
           "(COBOL)A__B_", "a::_$u7b$::h0123456789abcdef"]
METRICS = ["ipc = cycles:u / (page-faults + -1e3) * duration_time", "x=cpu/event=1/-page-faults",
           "y=((user_time*.5)-0x10)"]


def text():
    yield from (profile.encode() for profile in (FOLDED, SCRIPT, 2 * ONE_LINE))
    yield FOLDED.replace("\n", "\r\n").encode("utf-16")
    yield SCRIPT.replace("\n", "\r").encode("utf-8-sig")
    yield gzip.compress(FOLDED.encode(), 0, mtime=0)


def names():
    def entry(kind, body):
        return bytes([kind, len(body)]) + body

    entries = b"".join([
        entry(1, bytes(6) + b"/a.out\0"), entry(2, b"\0\0\x50\0\0\1_ZN2ns1fEv\0"),
        entry(2, b"\0\x50\x50\x08\x10\0_RNvC1a1f\0"),
        entry(1, bytes(6) + b"[kernel.kallsyms]\0"), entry(2, b"\1\x80\x60\x70\0\0\0read\0"),
        entry(1, b"\0\0\0\1\0\0[jit]\0"), entry(8, b"\2\x80\x40\x70\0\0old\0"),
        entry(8, b"\2\xa0\x40\x70\2\1new\0"), entry(4, b"\3"), entry(5, b"\1label\0"),
        entry(7, b"\3" + sized(b"host"))])
    yield from (bytes([flags]) + entries for flags in (0, 1))
    yield b"\2" + ZSTD_START + (len(entries) << 3 | 1).to_bytes(3, "little") + entries
    for path in sorted(RECORDED.iterdir()):
        content = path.read_bytes()
        blocks = content[-16 - unpack_from("Q", content, len(content) - 16)[0]:-16]
        yield from (b"\4" + blocks, bytes([blocks[6] << 1]) + blocks[20:])


def jit():
    def dumped(kind, time, body):
        return pack("IIQIIQ", kind, 32 + len(body), time, 1, 1, 0) + body

    yield b"\xef\xbb\xbf1000 20 first\r\n0x1010\t0x400 second one \n1000 8 unfinished"
    for flags in 0, 1:
        yield (pack("6IQQ", 0x4a695444, 1, 40, 62, 0, 1, 1, flags)
               + dumped(0, 2, words(0x1000, 4, 0) + b"first\0code") + dumped(2, 3, b"")
               + dumped(1, 4, words(0x1000, 0x2000, 4, 0)))


def broker():
    for want, kind, access, config, address, length, name in [
            (1, 1, 0, 2, 0, 0, b""), (1, 0, 0, 10 << 32, 0, 0, b""), (1, 5, 3, 0, 64, 8, b""),
            (2, 0, 0, 0, 0, 0, b"sched:sched_switch:k"), (3, 0, 0, 0, 0, 0, b"")]:
        yield pack("IIQiiIIQIIQQQ440s", 1, want, 0, 1, -1, 1, 0, 1000, kind, access, config,
                   address, length, name)
    yield pack("IiQ304s192s", 1, 0, 0, b"", b"")


def cfi():
    expression = bytes.fromhex("77 08 80 00 3f 1a 3b 2a 33 24 22 12 06 16 28 01 00 96 13")
    program = (bytes.fromhex("41 0e 10 86 02 43 0d 06 0a 44 0c 07 08 41 0b 09 03 0c 02 04 0f")
               + bytes([len(expression)]) + expression + bytes.fromhex("10 06 02 76 00 2d c6"))
    code = bytes.fromhex("55 48 89 e5 e8 f7 ff ff ff 5d c3 48 c7 c0 0f 00 00 00 0f 05")
    yield b"\x08" + expression
    cie_ends = [b"\1\x78\x10%s\x0c\7\x08\x90\1", b"\4\x78\x1e%s\x0c\x1f\0"]
    for is_arm64, initial in enumerate(cie_ends):
        cie = sized(b"\0\0\0\0\1zR\0" + initial % b"\1\3")
        section = cie + sized(pack("IIIB", len(cie) + 4, 0x1040, 0x30, 0) + program) + bytes(4)
        yield bytes([is_arm64]) + section + code
        yield bytes([is_arm64 | 4]) + pack("4B2I2i", 1, 3, 3, 0x3b, 0x1014, 1, 0x40,
                                           20 + len(cie)) + section + code
        yield (bytes([is_arm64 | 2]) + sized(b"\xff\xff\xff\xff\1\0" + initial % b"")
               + sized(pack("=IQQ", 0, 0x1040, 0x30) + program) + code)


def go_program():
    """The least that has a module with a table of two functions."""
    def function(start, name):
        return pack("=IIQI21xB2x", start, name, 0, 1, 0)

    functions = pack("6I", 0, 24, 32, 68, 64, 0) + function(0, 0) + function(32, 7)
    parts = [pack("IHBBQ", 0xfffffff1, 0, 1, 8, 2), b"main.f\0runtime.goexit\0\0\0",
             b"\0\2\4\x20\x1c\0\0\0", functions]
    header, names, programs, index = (184 + len(b"".join(parts[:n])) for n in range(4))
    module = words(header, names, 24, 24, *[0] * 6, programs, 8, 8, *[index, len(functions), 0] * 2,
                   0, 120, 184, 120)
    body = b"\x90" * 64 + b"".join(parts) + module
    return (pack("16sHHIQQQIHHH6x", b"\x7fELF\2\1\1", 2, 62, 1, 120, 64, 0, 0, 64, 56, 1)
            + pack("IIQQQQQQ", 1, 7, 0, 0, 0, 120 + len(body), 0, 8) + body)


def elf():
    yield go_program()
    small = ["-Os", "-nostdlib", "-fPIC", "-Wl,-z,max-page-size=16,-z,norelro,-z,noseparate-code"]
    with tempfile.TemporaryDirectory() as directory:
        for flags in (["-shared", "-Wl,--build-id"], ["-r"],
                      ["-shared", "-g1", "-gz", "-fno-asynchronous-unwind-tables"]):
            run_tool("gcc", *small, *flags, SOURCES / "named.c", "-o", "a.out", cwd=directory)
            yield Path(directory, "a.out").read_bytes()


SEEDS = {
    "broker": broker,
    "cfi": cfi,
    "demangle": lambda: map(str.encode, SYMBOLS),
    "elf": elf,
    "events": lambda: map(str.encode, EVENTS),
    "jit": jit,
    "metric": lambda: map(str.encode, METRICS),
    "names": names,
    "recording": recordings,
    "text": text,
}


def write_seeds(target, directory):
    """Gives their paths, and those of the inputs that once made the target fail."""
    paths = []
    for number, seed in enumerate(SEEDS[target]()):
        paths.append(directory / f"seed-{number}")
        paths[-1].write_bytes(seed)
    return paths + sorted(Path(__file__).parent.glob(f"findings/{target}/*"))
