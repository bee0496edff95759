"""The source has no import circle, and packages are imported through their faces."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1] / "onlinefc"
# These are loaded apart from their package, or are no part of what it offers to users.
OWN_FACES = (
    "engine",
    "data.files",
    "data.screening",
    "operations.config",
    "operations.alerting",
    "plots.inputs",
)


def name_of(path):
    return ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(
        ".__init__"
    )


def imported(nodes):
    """Pairs of a module and a name."""
    found = (node for node in nodes if isinstance(node, ast.ImportFrom))
    return [(n.module, a.name) for n in found for a in n.names if n.module.startswith("onlinefc.")]


MODULES = {name_of(path): ast.parse(path.read_text("utf-8")) for path in PACKAGE.rglob("*.py")}


def test_no_module_needs_itself_in_order_to_load():
    graph = {
        module: {f"{m}.{n}" if f"{m}.{n}" in MODULES else m for m, n in imported(tree.body)}
        for module, tree in MODULES.items()
    }
    assert set(TopologicalSorter(graph).static_order()) == set(MODULES)


def test_packages_are_imported_through_their_faces():
    past_a_face = [
        (module, source)
        for module, tree in MODULES.items()
        for source, _ in imported(ast.walk(tree))
        if source.count(".") > 1
        and source.split(".")[1] not in module.split(".")[1:2]
        and not source.removeprefix("onlinefc.").startswith(OWN_FACES)
    ]
    assert not past_a_face
