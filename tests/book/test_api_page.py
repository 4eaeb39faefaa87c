"""The API page lists every public name and nothing that is gone, and its examples stand alone."""

import ast
import code
import doctest
import inspect
import re
from pkgutil import resolve_name

import pytest
from api_list import ENTRY, public_members
from notebooks import ROOT

import rejlib
from rejlib import explore, plots, puzzles, truncnorm

PAGE = (ROOT / "book/reference/api.md").read_text(encoding="utf-8")
RETURNED = ["rejlib.bounds.gaps.Gap", "rejlib.densities.traceable.TraceableDensity"]


def documented(page):
    """Each function and class on the page, by name."""
    listed = {entry["name"]: resolve_name(entry["name"]) for entry in ENTRY.finditer(page)}
    return {name: thing for name, thing in listed.items() if not inspect.ismodule(thing)}


def public_names(module):
    """A module's __all__, or else the functions and classes that it defines."""
    tree = ast.parse(inspect.getsource(module))
    defined = [node.name for node in tree.body if isinstance(node, ast.FunctionDef | ast.ClassDef)]
    return getattr(module, "__all__", [name for name in defined if not name.startswith("_")])


PUBLIC = {
    getattr(module, name)
    for module in (rejlib, truncnorm, puzzles, plots, explore)
    for name in public_names(module)
    if not name.isupper()  # the colours have a test of their own
} | set(map(resolve_name, RETURNED))
SHOWN = documented(PAGE) | {
    f"{name}.{label}": member
    for name, thing in documented(PAGE).items()
    for label, member in public_members(thing).items()
}


def test_the_page_lists_exactly_the_public_names():
    assert set(documented(PAGE).values()) == PUBLIC


def test_a_name_left_off_is_noticed():
    page = PAGE.replace("- `rejlib.explore.show()`", "")
    assert PUBLIC - set(documented(page).values()) == {explore.show}


def test_everything_has_a_docstring():
    # Sphinx leaves out, without a word, a member that has none.
    assert [name for name, thing in SHOWN.items() if not thing.__doc__] == []


# The site shows each paragraph of prompts as a block with a copy button of its own.
EXAMPLES = [
    pytest.param(paragraph, id=name)
    for name, thing in SHOWN.items()
    for paragraph in (thing.__doc__ or "").split("\n\n")
    if ">>>" in paragraph
]


@pytest.mark.parametrize("text", EXAMPLES)
def test_example_runs_by_itself(text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # an example may write a file
    example = doctest.DocTestParser().get_doctest(text, {}, "example", None, 0)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    assert runner.run(example).failed == 0


def complaints_at_a_prompt(text):
    """What Python says when the lines are pasted one by one, as the copy button gives them."""
    console, complaints = code.InteractiveConsole(), []
    console.showsyntaxerror = lambda *_, **__: complaints.append("syntax")
    console.runcode = lambda _: None  # test_example_runs_by_itself runs them
    for line in re.findall(r"^ *(?:>>>|\.\.\.)(?: |$)(.*)", text, re.MULTILINE):
        console.push(line)
    return complaints


@pytest.mark.parametrize("text", EXAMPLES)
def test_example_can_be_pasted_at_a_prompt(text):
    assert complaints_at_a_prompt(text) == []


def test_a_block_with_no_blank_line_after_it_is_noticed():
    assert complaints_at_a_prompt(">>> def f():\n...     pass\n>>> f()") == ["syntax"]


def test_every_colour_is_listed():
    colours = [name for name, value in vars(plots).items() if re.fullmatch(r"#\w{6}", str(value))]
    assert sorted(re.findall(r"`plots\.([A-Z]+)`", PAGE)) == sorted(colours)
