import ast
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).parent.parent
LAYERS = [
    "common",
    "corpus",
    "kb",
    "model",
    "knowledge",
    "runs",
    "sheets",
    "review",
    "transforms",
    "pipeline",
]


def module_name(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


FILES = {module_name(path): path for layer in LAYERS for path in (ROOT / layer).rglob("*.py")}


def imported_by(module):
    """Every name that a module imports, inside functions too."""
    for node in ast.walk(ast.parse(FILES[module].read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{module} has a relative import"
            for alias in node.names:
                whole = f"{node.module}.{alias.name}"
                yield whole if whole.removeprefix("tablelink.") in FILES else node.module


IMPORTS = {module: set(imported_by(module)) for module in FILES}
OWN_IMPORTS = {
    module: {name.removeprefix("tablelink.") for name in names if name.startswith("tablelink.")}
    for module, names in IMPORTS.items()
}


def layer(module):
    return LAYERS.index(module.split(".")[0])


def test_a_folder_imports_only_from_those_above_it():
    upward = [(a, b) for a, names in OWN_IMPORTS.items() for b in names if layer(b) > layer(a)]
    assert not upward


def test_only_transforms_and_pipeline_import_beam():
    users = {a for a, names in IMPORTS.items() if any("apache_beam" in name for name in names)}
    assert {LAYERS[layer(module)] for module in users} == {"transforms", "pipeline"}


def test_no_modules_import_each_other():
    assert set(TopologicalSorter(OWN_IMPORTS).static_order()) == set(FILES)
