import ast
from pathlib import Path

PACKAGE = Path(__file__).parent.parent / "src/bethink"

LAYERS = """
    __main__ __init__
    cli
    server importers testing
    adapters
    aio
    memory
    api opening settings
    privacy
    editing
    observing
    history
    recall
    runtime remote
    facts procedures
    turns tokens
    models ledger
    indexing
    storage arguments telemetry threads
    paths
    errors forks limits paging periods subjects
"""
"""From the top. A package or module imports only from the lines below its own."""

DEPTH = {name: depth for depth, line in enumerate(LAYERS.splitlines()) for name in line.split()}


def part_of(path):
    return path.relative_to(PACKAGE).parts[0].removesuffix(".py")


def imported(path):
    """The parts of the package that a file names in any import statement, even one inside a function."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            start = path.relative_to(PACKAGE.parent).parts[: -node.level] if getattr(node, "level", 0) else ()
            for alias in node.names:
                top, *rest = ".".join(filter(None, [*start, getattr(node, "module", None), alias.name])).split(".")
                if top == "bethink":
                    yield rest[0] if rest and rest[0] in DEPTH else "__init__"


def test_every_part_has_a_layer():
    assert {part_of(path) for path in PACKAGE.rglob("*.py")} == set(DEPTH)


def test_imports_point_down():
    wrong = [
        f"{path.relative_to(PACKAGE)} imports {part}"
        for path in PACKAGE.rglob("*.py")
        for part in imported(path)
        if part != part_of(path) and DEPTH[part] <= DEPTH[part_of(path)]
    ]
    assert not wrong, "\n".join(wrong)
