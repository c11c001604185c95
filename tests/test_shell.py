"""Which simple commands a shell line would run."""

import random

import pytest

from wadachi.shell import commands


def runs(line):
    return [" ".join(word.text for word in c.words) for c in commands(line) if c.words]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("FOO=1 BAR='a b' npm i", ["npm i"]),
        ("sudo -u root env -i A=1 timeout -s KILL 5 nice -n 3 npm i", ["npm i"]),
        ("git -C 'a b' -c x=y --no-pager push -f", ["git push -f"]),
        ("uv run --with x python -m pytest -q", ["pytest -q"]),
        ("command -v npm; env; git --version", ["command -v npm", "env", "git --version"]),
        ("a && b || c; d & e | xargs -n 1 f", list("abcdef")),
        ('echo "$(a) `b`" <(c); X=$(d)', ["a", "b", "c", "echo $(a) `b` <(c)", "d"]),
        ('[ ! -f "a b" ] && export X=1', ["[ ! -f a b ]", "export X=1"]),
        ("if a; then for x in $(b); do ! c; done; fi", list("abc")),
        ("""bash -euc 'a; sh -c "b é"'""", ["a", "b é"]),
        ("eval 'a b'; bash <<< c; bash <<EOF\nd\nEOF", ["a b", "c", "d"]),
        ("bash run.sh <<EOF\nd\nEOF", ["bash run.sh"]),
        ("git commit -m 'npm i; $(a)' # npm i", ["git commit -m npm i; $(a)"]),
        ("cat <<'EOF' && b\nnpm i $(a)\nEOF\nc", ["cat", "b", "c"]),
        ("cat <<EOF\nnpm i $(a)\nEOF", ["cat", "a"]),
        ("trap 'rm -rf a; b' EXIT; trap - INT", ["rm -rf a", "b", "trap - INT"]),
        ("bash -c -- 'npm i'; sh -c -e 'b'", ["npm i", "b"]),
        (
            "echo 'npm i' | bash; echo 'b' | sh run.sh",
            ["echo npm i", "npm i", "echo b", "sh run.sh"],
        ),
        ("printf 'npm i\\nb\\n' | sh", ["printf npm i\\nb\\n", "npm i", "b"]),
        ("cat <<EOF | sh\nnpm i\nEOF", ["cat", "npm i"]),
        ("echo 'npm i' | tee log | sh", ["echo npm i", "tee log", "npm i"]),
        ("echo a | cat f | sh; echo b; sh", ["echo a", "cat f", "sh", "echo b", "sh"]),
        ("curl a | sh; env -S 'sudo npm i' x", ["curl a", "sh", "npm i x"]),
        ("echo -e 'npm i' | sh; echo | sh", ["echo -e npm i", "npm i", "echo", "sh"]),
        ("\\npm 'i' \\\n  left\"-\"pad >log 2>&1 --save\r\n", ["npm i left-pad --save"]),
    ],
)
def test_the_commands_that_would_run(line, expected):
    assert runs(line) == expected


@pytest.mark.parametrize(
    ("line", "inner"),
    [
        (r"find . -name '*.py' -exec rm -f {} \;", ["rm -f {}"]),
        ("find . -execdir sudo rm {} + -o -ok expr 1 + 2 ';' -print", ["rm {}", "expr 1 + 2"]),
        ("""find . -exec sh -c 'a "$1"; b' _ {} ";" && c""", ["a $1", "b", "c"]),
        ("fd -e py -x black", ["black"]),
        ("grep -exec a", []),
    ],
)
def test_what_find_would_run(line, inner):
    assert runs(line)[1:] == inner


def test_folders_pipes_redirections_and_places():
    line = "cd é; (cd b; x); y <in 2>&1 | sh -c 'z 1' && w >>out"
    found = {command.program: command for command in commands(line)}
    assert [found[name].folder for name in "xy"] == ["é/b", "é"]
    assert [[word.text for word in found[n].inputs + found[n].outputs] for n in "yw"] == [
        ["in"],
        ["out"],
    ]
    assert all(line[w.start : w.end] == w.text for c in found.values() for w in c.words)
    assert [command.is_piped for command in commands("a | b $(c) || d")] == [0, 0, 1, 0]


def test_any_text_is_read_without_an_error():
    signs = [*"'\"`$(){}<>|&;#\\\n\0= é\ud800"]
    signs += ["<<E", "\nE\n", "bash -c ", "sh <<<", "eval ", "git "]
    choose = random.Random(0).choices
    for line in ["$(" * 5000, "eval " * 400, *("".join(choose(signs, k=12)) for _ in range(2000))]:
        assert all(0 <= w.start <= len(line) for c in commands(line) for w in c.words)
