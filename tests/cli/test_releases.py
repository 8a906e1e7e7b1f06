"""What releases promised: the libraries' interface, and recordings that stay readable."""
import json
import re

import pytest

from machine import BUILD, IS_SANITIZED, REPOSITORY
from toolchain import run_tool

RELEASES = REPOSITORY / "tests" / "releases"
INCLUDE = REPOSITORY / "include"
INCLUDES = "".join(f"#include <tacho/{path.name}>\n" for path in sorted(INCLUDE.glob("tacho/*.h")))


def holds(now, then):
    """Later versions may say more."""
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


@pytest.mark.parametrize("path", sorted(RELEASES.glob("*/*.data")),
                         ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_recording_of_a_release_opens_whole(tacho, path):
    weight = "period" if path.stem == "waits" else "samples"
    folded = tacho.run("export", "-i", path, "--no-inline", "--weight", weight).stdout
    assert folded and folded == path.with_suffix(".folded").read_text()
    info = tacho.run("info", "-i", path, "--json")
    assert holds(json.loads(info.stdout), json.loads(path.with_suffix(".json").read_text()))
    assert ("is unfinished" in info.stderr) if path.stem == "killed" else not info.stderr


def members(node):
    for child in node.get("inner", []):
        if child["kind"] == "RecordDecl":
            yield from members(child)
        elif child["kind"] == "FieldDecl" and "name" in child:
            yield child["name"], child["type"]["qualType"]


def measurements(node):
    """Pairs of a line's text and the expression that ends it."""
    name = node.get("name", "")
    if node["kind"] == "EnumDecl":
        yield from ((f"{child['name']} =", child["name"]) for child in node["inner"]
                    if child.get("name", "").startswith("TACHO_"))
    elif node["kind"] == "RecordDecl" and name.startswith("tacho_") and "inner" in node:
        yield f"struct {name} has size", f"sizeof(struct {name})"
        for member, kind in members(node):
            yield f"struct {name} has {member}: {kind} at", f"offsetof(struct {name}, {member})"


def interface(directory):
    source = directory / "interface.c"
    source.write_text(INCLUDES)
    nodes = json.loads(run_tool("clang", "-I", INCLUDE, "-fsyntax-only", "-Xclang",
                                "-ast-dump=json", source))["inner"]
    functions, typedefs = ({node["name"]: node["type"]["qualType"] for node in nodes
                            if node["kind"] == kind} for kind in ("FunctionDecl", "TypedefDecl"))
    lines = [f"typedef {name}: {kind}" for name, kind in typedefs.items() if "tacho" in name]
    for library in sorted(BUILD.glob("libtacho*.so.?")):
        for name, version in re.findall(r" [^A] (\w+)(@\S+)?$",
                                        run_tool("nm", "-D", "--defined-only", library), re.M):
            lines.append(f"{library.name} exports {name}{version}: {functions[name]}")
    prints = "".join(f'printf("{text} %zu\\n", (size_t){value});\n'
                     for node in nodes for text, value in measurements(node))
    source.write_text(f"#include <stdio.h>\n{INCLUDES}int main(void) {{ {prints} }}")
    run_tool("gcc", "-I", INCLUDE, source, "-o", directory / "interface")
    lines += run_tool("env", directory / "interface").splitlines()
    return [line.replace("_Bool", "bool") for line in lines]


@pytest.mark.skipif(IS_SANITIZED, reason="a sanitizer adds symbols")
def test_the_libraries_keep_their_interface(tacho):
    promised = (RELEASES / "interface.txt").read_text().splitlines()
    offered = interface(tacho.directory)
    (BUILD / "interface.txt").write_text("".join(f"{line}\n" for line in offered))
    assert [line for line in promised if line not in offered] == [], \
        "this breaks programs, unless it is the size of a struct that its header lets grow"
    assert [line for line in offered if line not in promised] == [], \
        f"if this is to be supported for good, copy {BUILD}/interface.txt to {RELEASES}"
