import copy
import pickle
import typing

import pytest

from wadachi.value import NamedTuple


class Ours(NamedTuple):
    path: str
    line: int = 1
    count: int = 0


class Theirs(typing.NamedTuple):
    path: str
    line: int = 1
    count: int = 0


@pytest.mark.parametrize(
    "use",
    [
        lambda kind: kind("a"),
        lambda kind: kind("a", 2, 3).count,
        lambda kind: kind(count=3, path="a")._asdict(),
        lambda kind: kind._make(["a", 2, 3])._replace(line=5),
        lambda kind: (kind._fields, kind._field_defaults, hash(kind("a"))),
        lambda kind: repr(kind("a")).removeprefix(kind.__name__),
        lambda kind: copy.deepcopy(kind("a", 2)).line,
        lambda kind: pickle.loads(pickle.dumps(kind("a", 2))).path,
    ],
)
def test_a_named_tuple_behaves_like_the_standard_one(use):
    assert use(Ours) == use(Theirs)


@pytest.mark.parametrize(
    "misuse",
    [
        Ours,
        lambda: Ours("a", 1, 2, 3),
        lambda: Ours("a", path="b"),
        lambda: Ours("a")._replace(lines=2),
        lambda: setattr(Ours("a"), "line", 2),
    ],
)
def test_a_wrong_field_is_an_error(misuse):
    with pytest.raises((TypeError, KeyError, AttributeError)):
        misuse()
