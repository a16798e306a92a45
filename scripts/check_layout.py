#!/usr/bin/python3
"""Checks the dependencies between directories: scripts/check_layout.py [ROOT]

Each directory of pipeline/ and daemon/ declares DEPENDS in its CMakeLists.txt. These must form no cycle, every #include
must follow them, and every source file must be listed.
"""

import graphlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

Graph = dict[str, set[str]]


def read_dependencies(root: Path) -> Graph:
    graph: Graph = {}
    for path in [*root.glob("pipeline/*/CMakeLists.txt"), *root.glob("daemon/*/CMakeLists.txt")]:
        declaration = re.search(r"\bDEPENDS((?:\s+\w+/\w+)+)", path.read_text())
        graph[str(path.parent.relative_to(root))] = set(declaration[1].split()) if declaration else set()
    return graph


def compute_transitive_closure(graph: Graph) -> Graph:
    """Returns what each directory may include. Raises graphlib.CycleError."""
    closure: Graph = {}
    for directory in graphlib.TopologicalSorter(graph).static_order():
        closure[directory] = {directory}.union(*(closure[dependency] for dependency in graph.get(directory, ())))
    return closure


def find_forbidden_includes(root: Path, closure: Graph) -> Iterator[str]:
    for path in sorted([*root.glob("pipeline/**/*.[ch]pp"), *root.glob("daemon/**/*.[ch]pp")]):
        relative_path = path.relative_to(root)
        directory = "/".join(relative_path.parts[:2])
        allowed = closure.get(directory, set()) | ({"kernels/include"} if directory.startswith("pipeline/") else set())
        for line_number, line in enumerate(path.read_text().splitlines(), 1):
            include = re.match(r'\s*#\s*include\s*(?:"|<(?=pipeline/|daemon/|kernels/|tests/))([^">]+)', line)
            if include and (".." in include[1] or "/".join(include[1].split("/")[:2]) not in allowed):
                yield f"{relative_path}:{line_number}: {directory} does not depend on the directory of {include[1]}"


def find_unlisted_sources(root: Path) -> Iterator[str]:
    for pattern in ("pipeline/**/*.cpp", "daemon/**/*.cpp", "kernels/**/*.cl", "tests/**/*_test.cpp"):
        for path in sorted(root.glob(pattern)):
            directory = next(parent for parent in path.parents if (parent / "CMakeLists.txt").exists())
            if str(path.relative_to(directory)) not in re.split(r"[\s()]", (directory / "CMakeLists.txt").read_text()):
                yield f"{path.relative_to(root)}: not listed in {(directory / 'CMakeLists.txt').relative_to(root)}"


def main() -> None:
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parent.parent
    try:
        closure = compute_transitive_closure(read_dependencies(root))
    except graphlib.CycleError as error:
        sys.exit("dependency cycle: " + " -> ".join(error.args[1]))
    if errors := [*find_forbidden_includes(root, closure), *find_unlisted_sources(root)]:
        sys.exit("\n".join(errors))


if __name__ == "__main__":
    main()
