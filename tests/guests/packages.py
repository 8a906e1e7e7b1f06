"""Debian's packages for a guest, downloaded once and unpacked into a cache."""

import fcntl
import hashlib
import os
import platform
import re
import shutil
import subprocess
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tacho"


def run(*command: str | Path, cwd: Path | None = None) -> str:
    """Runs a command of the host that must succeed."""
    done = subprocess.run(command, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True,
                          text=True, errors="replace", check=False)
    if done.returncode:
        raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def listed(architecture: str, group_name: str) -> list[str]:
    group = (REPOSITORY / "tools/packages.txt").read_text().split(f"\n[{group_name}]\n")[1]
    return re.findall(r"^\w\S*", group.split("\n[")[0].replace("ARCH", architecture), re.M)


def sources_with_backports() -> str:
    """The host's release and its backports, from the host's mirror."""
    release = platform.freedesktop_os_release()["VERSION_CODENAME"]
    mirror = run("apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)",
                 f"Release: {release}").split()[0]
    return "".join(f"deb {mirror} {suite} main\n" for suite in (release, f"{release}-backports"))


def download(names: list[str], architecture: str, directory: Path, backports: bool) -> list[Path]:
    """With the host's sources, but with lists of its own, so that dpkg and apt stay as they are."""
    for folder in "lists/partial", "cache/archives/partial":
        (directory / folder).mkdir(parents=True)
    (directory / "status").touch()
    options = [f"-o{option}" for option in (
        f"APT::Architecture={architecture}", f"APT::Architectures={architecture}",
        f"Dir::State::Lists={directory}/lists", f"Dir::State::status={directory}/status",
        f"Dir::Cache={directory}/cache", "Acquire::Languages=none", "Acquire::Retries=3")]
    if backports:
        (directory / "sources.list").write_text(sources_with_backports())
        options += [f"-oDir::Etc::SourceList={directory}/sources.list", "-oDir::Etc::SourceParts=-"]

    def resolve(name: str) -> str:
        if not name.startswith("linux-image-"):
            return name
        found = re.search(r"linux-image-\d\S+", run("apt-cache", *options, "depends", name))
        if not found:
            raise RuntimeError(f"apt does not know {name}: the guests need Debian's sources")
        return found[0]

    run("apt-get", *options, "update")
    run("apt-get", *options, "download", *map(resolve, names), cwd=directory)
    return sorted(directory.glob("*.deb"))


def keep_links_inside(root: Path) -> None:
    for link in list(root.rglob("*")):
        if link.is_symlink() and (target := link.readlink()).is_absolute():
            link.unlink()
            link.symlink_to(os.path.relpath(root / target.relative_to("/"), link.parent))


def unpacked(architecture: str, group: str = "inside-guests", backports: bool = False) -> Path:
    """The root of the packages' files. It appears whole or not at all."""
    names = listed(architecture, group)
    key = hashlib.sha256(" ".join(names).encode() + Path("/etc/os-release").read_bytes())
    root = CACHE / f"{architecture}-{key.hexdigest()[:12]}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / f"{architecture}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not root.exists():
            partial = CACHE / f"{architecture}.partial"
            shutil.rmtree(partial, ignore_errors=True)
            for package in download(names, architecture, partial, backports):
                run("dpkg-deb", "--extract", package, partial / "root")
            keep_links_inside(partial / "root")
            (partial / "root").rename(root)
            shutil.rmtree(partial)
    return root
