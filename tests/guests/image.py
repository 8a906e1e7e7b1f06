"""Builds tacho and the test programs for a guest, and packs them into its initramfs."""

import fcntl
import lzma
import os
import platform
import re
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from packages import REPOSITORY, run, unpacked

HERE = Path(__file__).resolve().parent
BOOT_MODULES = ["virtio_pci", "virtio_console"]
# These wait in /modules for a test to load them.
OTHER_MODULES = ["brd"]


@dataclass(frozen=True)
class Architecture:
    name: str  # Debian's
    triplet: str
    loader: str


ARM64 = Architecture("arm64", "aarch64-linux-gnu", "lib/ld-linux-aarch64.so.1")
AMD64 = Architecture("amd64", "x86_64-linux-gnu", "lib64/ld-linux-x86-64.so.2")


@dataclass(frozen=True)
class Image:
    kernel: Path
    initramfs: Path


def build_programs(build: Path) -> None:
    run("cmake", "--build", build, "--target", "guest-programs", "--parallel", str(os.cpu_count()))


def cross_compile(architecture: Architecture, root: Path, build: Path, programs: Path) -> None:
    run("cmake", "-S", REPOSITORY, "-B", build, *shlex.split(os.environ.get("CMAKE_FLAGS", "")),
        "-GNinja", "-DCMAKE_C_FLAGS_RELWITHDEBINFO=-O2 -g1 -DNDEBUG",
        f"-DCMAKE_TOOLCHAIN_FILE={HERE}/toolchain.cmake", f"-DGUEST_ROOT={root}",
        f"-DGUEST_TRIPLET={architecture.triplet}", f"-DCMAKE_RUNTIME_OUTPUT_DIRECTORY={build}/bin")
    build_programs(build)
    shutil.copytree(build / "bin", programs)


def can_run_in(architecture: Architecture, build: Path) -> bool:
    """Whether the programs of the host's build will do."""
    cache = build / "CMakeCache.txt"
    return (architecture.triplet.startswith(f"{platform.machine()}-") and cache.exists() and
            {"TACHO_SANITIZE:STRING=", "TACHO_TESTS:BOOL=ON"} < set(cache.read_text().splitlines()))


def take_from_host(build: Path, programs: Path) -> None:
    build_programs(build)
    programs.mkdir(parents=True)
    for path in [build / "tacho", *build.glob("workloads/*"), *build.glob("tests/guests/*")]:
        if path.is_file() and os.access(path, os.X_OK):
            shutil.copy(path, programs)


def read_modules(root: Path, names: list[str], found: dict[str, bytes]) -> dict[str, bytes]:
    """Adds them, each after those that it needs. One that has no file is built in."""
    for name in names:
        path = next(root.rglob(re.sub("[-_]", "[-_]", name) + ".ko*"), None)
        if path and name not in found:
            content = path.read_bytes()
            if path.suffix == ".xz":
                content = lzma.decompress(content)
            [needs] = re.findall(rb"\0depends=([\w,-]*)\0", content)
            read_modules(root, needs.decode().replace(",", " ").split(), found)
            found[name] = content
    return found


def add_system(architecture: Architecture, root: Path, stage: Path) -> None:
    def from_compiler(name: str) -> str:
        return run(f"{architecture.triplet}-gcc", f"-print-file-name={name}").strip()

    for folder in "bin", "lib", "lib64":
        (stage / folder).mkdir()
    shutil.copy(HERE / "init.sh", stage / "init")
    shutil.copy(next(root.glob("**/bin/busybox")), stage / "bin")
    shutil.copy(from_compiler(Path(architecture.loader).name), stage / architecture.loader)
    for name in "libc.so.6", "libm.so.6", "libgcc_s.so.1":
        shutil.copy(from_compiler(name), stage / "lib")
    # The loader knows libbz2 by two numbers.
    for version in "[0-9]", "[0-9].[0-9]":
        for library in root.glob(f"**/{architecture.triplet}/*.so.{version}"):
            shutil.copy(library, stage / "lib")


def add_modules(root: Path, stage: Path) -> None:
    (stage / "modules").mkdir()
    modules = read_modules(root, BOOT_MODULES, {})
    (stage / "modules/at-boot").write_text("".join(f"{name}\n" for name in modules))
    for name, content in read_modules(root, OTHER_MODULES, modules).items():
        (stage / f"modules/{name}.ko").write_bytes(content)


def pack(architecture: Architecture, root: Path, build: Path, directory: Path) -> Path:
    stage = directory / "stage"

    shutil.rmtree(stage, ignore_errors=True)
    if can_run_in(architecture, build):
        take_from_host(build, stage / "usr/bin")
    else:
        build = directory / "build"
        cross_compile(architecture, root, build, stage / "usr/bin")
    (stage / "usr/lib").mkdir()
    shutil.copy(build / "libtacho-agent.so.0", stage / "usr/lib")
    add_system(architecture, root, stage)
    add_modules(root, stage)
    return archive(stage, directory / "initramfs", b"")


def archive(stage: Path, initramfs: Path, first: bytes) -> Path:
    """The kernel unpacks the archive that comes `first`, and then this one over it."""
    partial = initramfs.with_suffix(".partial")
    paths = [stage, *sorted(stage.rglob("*"))]
    for path in paths:
        path.chmod(0o755)
    partial.write_bytes(first)
    with partial.open("ab") as output:
        subprocess.run(["cpio", "--create", "--format=newc", "--owner=0:0", "--quiet"],
                       input="".join(f"{path.relative_to(stage)}\n" for path in paths).encode(),
                       cwd=stage, stdout=output, check=True)
    return partial.rename(initramfs)


def make_image(architecture: Architecture, build: Path) -> Image:
    root = unpacked(architecture.name)
    directory = build.resolve() / "guests" / root.name
    directory.mkdir(parents=True, exist_ok=True)
    # A test that uses both architectures may ask while the other worker does.
    with open(directory / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        return Image(next(root.glob("boot/vmlinuz-*")), pack(architecture, root, build, directory))


def with_large_pages(image: Image) -> Image:
    """The same arm64 programs on a kernel with pages of 16 KiB."""
    root = unpacked(ARM64.name, "large-page-guest", backports=True)
    stage = image.initramfs.with_name("stage-16k")
    shutil.rmtree(stage, ignore_errors=True)
    stage.mkdir()
    add_modules(root, stage)
    initramfs = image.initramfs.with_name("initramfs-16k")
    return Image(next(root.glob("boot/vmlinuz-*")),
                 archive(stage, initramfs, image.initramfs.read_bytes()))
