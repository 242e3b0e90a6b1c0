"""The module keeps each name, argument and field in tests/promises/python.txt."""

import inspect

import inlay
from python_models import ROOT

PROMISED = {name: rest for name, *rest in map(str.split, (ROOT / "tests/promises/python.txt").read_text().splitlines())}


def public_names():
    """Each has its arguments, or a tuple's fields."""
    members = {name: getattr(inlay, name) for name in inlay.__all__}
    members |= {f"Network.{name}": member for name, member in vars(inlay.Network).items() if name[0] != "_"}
    for name, member in members.items():
        has_arguments = callable(member) and member is not inlay.Error
        assert member.__doc__, name
        yield name, list(inspect.signature(member).parameters) if has_arguments else []


def test_the_list_is_whole_and_true():
    assert dict(public_names()) == PROMISED
