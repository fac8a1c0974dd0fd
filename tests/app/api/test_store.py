"""The public API describes itself."""

import ast
import inspect
from typing import Unpack, get_origin, get_type_hints

import keywords
import pytest

import tagfield

METHODS = [
    method
    for name, method in inspect.getmembers(tagfield.Store, inspect.isfunction)
    if not name.startswith("_")
]


def test_the_keywords_are_those_of_the_settings_models():
    written, due = keywords.TARGET.read_text(encoding="utf-8"), keywords.source()
    assert ast.unparse(ast.parse(written)) == ast.unparse(ast.parse(due)), (
        "run python tests/support/keywords.py"
    )


@pytest.mark.parametrize("method", METHODS)
def test_each_method_has_a_docstring_and_typed_keywords(method):
    hints = get_type_hints(method)
    for name, parameter in list(inspect.signature(method).parameters.items())[1:]:
        assert f"{name}:" in method.__doc__ or f"`{name}`" in method.__doc__
        assert name in hints
        if parameter.kind is parameter.VAR_KEYWORD:
            assert get_origin(hints[name]) is Unpack
    assert method.__doc__ and "return" in hints


def test_dir_lists_just_the_public_names():
    assert dir(tagfield) == sorted(tagfield.__all__)


@pytest.mark.parametrize("name", sorted(set(tagfield.__all__) - {"__version__"}))
def test_each_public_name_has_a_docstring(name):
    docstring = getattr(tagfield, name).__doc__
    assert docstring and not docstring.startswith(f"{name}(")  # as a dataclass makes up
