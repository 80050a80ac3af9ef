"""The manual's examples run, and give the values that it shows."""

import ast
import re
import shlex
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def run_python(code, names):
    """A number in the comment after an expression is its value, to the digits shown."""
    for statement in ast.parse(code).body:
        shown = re.search(
            r"# (-?\d+\.?(\d*))($|[,: ])", code.splitlines()[statement.end_lineno - 1]
        )
        if isinstance(statement, ast.Expr) and shown:
            value = eval(ast.unparse(statement), names)
            assert value == pytest.approx(float(shown[1]), abs=10 ** -len(shown[2]) / 1.9)
        else:
            exec(ast.unparse(statement), names)


@pytest.mark.parametrize("page", list(filter(blocks, PAGES)), ids=lambda page: page.name)
def test_examples(page, cli, examples):
    Path("examples").symlink_to(examples)
    names = {}
    for language, code in blocks(page):
        if language == "python":
            run_python(code, names)
            plt.close("all")
        for line in re.findall(r"^parzen .*", code.replace("\\\n", ""), re.M) * (language == "sh"):
            outcome = cli(*shlex.split(line, comments=True)[1:])
            assert outcome.status == 0, (line, outcome.err)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
