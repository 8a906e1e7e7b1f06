"""The recorder and the unwinder on arm64, sampling cycles."""
import pytest

from guest import ROOT, USER
from inside import PARANOID, record, run_case
from outputs import assert_go_shapes, assert_share, assert_whole, from_main, parse_script
from toolchain import build_go

# A prime, so as not to keep step with a loop.
CYCLES = "-e cycles -c 200003"


@pytest.fixture(params=["plain", "frameless", "signed"])
def variant(request):
    return request.param


@pytest.fixture
def guest(variant, arm64, arm64_pauth):
    guest = arm64_pauth if variant == "signed" else arm64
    with guest.setting(PARANOID, 2):
        yield guest


def samples_of(guest, recording):
    return parse_script(guest.run(f"tacho script -i {recording.path}").stdout)


def test_only_the_guest_with_pointer_authentication_signs(arm64, arm64_pauth):
    assert int(arm64.run("signature-signed").stdout, 16) == 0
    assert int(arm64_pauth.run("signature-plain").stdout, 16) == 0
    # One signature in 128 is zero, and each process has a key of its own.
    assert any(int(arm64_pauth.run("signature-signed").stdout, 16) for _ in range(5))


def test_cycles_are_the_default(arm64):
    recording = record(arm64, "split 10")
    assert {sample.event for sample in samples_of(arm64, recording)} == {"cycles"}


@pytest.mark.parametrize("user", [ROOT, USER])
def test_split_is_60_30_10(guest, variant, user):
    recording = record(guest, f"{CYCLES} split-{variant} 20", user)
    stacks = recording.stacks
    assert {from_main(path) for path in stacks.paths_to("spin")} == {
        ("main", caller, "spin") for caller in ("heavy", "medium", "light")}
    for caller, share in ("heavy", 0.6), ("medium", 0.3), ("light", 0.1):
        assert_share(stacks.through(caller).count, stacks.through("spin").count, share)
    assert any(stack.kernel for stack in stacks) == (user == ROOT)
    assert ("user mode only" in recording.notices) == (user == USER)


@pytest.mark.parametrize("user", [ROOT, USER])
def test_200_deep(guest, variant, user):
    stacks = record(guest, f"-e cycles -F 450 deep-{variant} 200 20", user).stacks
    assert_whole(stacks, "main", *["descend"] * 200, "leaf")


def test_kernel_frames_sit_on_whole_stacks(guest, variant):
    stacks = record(guest, f"-e cycles -c 50021 shapes-{variant} in_vfork").stacks
    cloning = stacks.where(lambda stack: "kernel_clone_[k]" in stack.kernel)
    assert_whole(cloning, "main", "in_vfork", "vfork_once")
    assert {stack.kernel[0] for stack in cloning} == {"el0t_64_sync_[k]"}


def test_signal_handler(guest, variant):
    stacks = record(guest, f"{CYCLES} shapes-{variant} in_handler").stacks
    assert_whole(stacks, "main", "in_handler", "interrupted", "__kernel_rt_sigreturn", "handler",
                 "spin")


def test_vdso(guest, variant):
    stacks = record(guest, f"{CYCLES} shapes-{variant} in_vdso").stacks
    assert_whole(stacks, "main", "in_vdso", "clock_gettime", "__kernel_clock_gettime")


def test_plt(guest, variant):
    stacks = record(guest, f"{CYCLES} shapes-{variant} through_plt").stacks
    assert_whole(stacks, "main", "through_plt", "labs@plt")


@pytest.mark.parametrize("case", [
    "linked_statically", "with_only_debug_frame", "with_only_frame_pointers",
    "without_eh_frame_hdr", "with_signed_returns", "with_signed_returns_and_only_frame_pointers",
    "without_tables", "optimized_for_size_without_tables"])
def test_every_instruction(arm64_pauth, case):
    run_case(arm64_pauth, "test_stepping", case)


def test_stripped_go(arm64, tmp_path):
    program = build_go(tmp_path / "gopher", "-ldflags=-s -w", "gopher.go",
                       variables=["GOARCH=arm64"])
    arm64.write("/tmp/gopher", program.read_bytes(), 0o755)
    stacks = record(arm64, f"{CYCLES} /tmp/gopher calls deep fault").stacks
    assert_go_shapes(stacks)
