"""The prover's modules import one way: tracing, then rewriting, then enclosing, then the tape."""

import ast
import graphlib
from pathlib import Path

import rejlib.intervals

ROOT = Path(rejlib.intervals.__file__).parent
ORDER = ["formula", "tracing", "rewriting", "enclosing", "tape", "primitives"]


def imports():
    """For each module below the door, those that it imports from, anywhere in its code."""
    files = {
        ".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): file
        for file in ROOT.rglob("*.py")
        if file != ROOT / "__init__.py"
    }
    graph = {}
    for module, file in files.items():
        names = {
            name.removeprefix("rejlib.intervals.")
            for node in ast.walk(ast.parse(file.read_text(encoding="utf-8")))
            if isinstance(node, ast.ImportFrom)
            for name in [node.module, *(f"{node.module}.{each.name}" for each in node.names)]
        }
        graph[module] = names & files.keys()
    return graph


def stage(module):
    return ORDER.index(module.partition(".")[0])


def test_a_stage_imports_only_from_those_after_it():
    edges = [(module, other) for module, others in imports().items() for other in others]
    assert ("tracing.tracer", "rewriting.logs") in edges
    assert [(module, other) for module, other in edges if stage(other) < stage(module)] == []


def test_no_module_imports_itself_through_others():
    graph = imports()
    assert set(graphlib.TopologicalSorter(graph).static_order()) == graph.keys()
