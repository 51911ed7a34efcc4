import ast

import pytest

from pipelore.ingest.code.syntax import parse


def code_of(text):
    parsed = parse(text)
    kept = [each for each in parsed.statements if not isinstance(each, ast.Pass)]
    return "\n".join(map(ast.unparse, kept)), parsed.broken


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("%matplotlib inline\n!pip install x\npip install y\nSVC?\na = 1", "a = 1"),
        ("!wget http://x/it's \\\n   -O data.csv\na = 1", "a = 1"),
        ("%%time\na = 1", "a = 1"),
        ("%timeit -n 3 a = f(1)", "a = f(1)"),
        ("%%bash\na=1", ""),
        ("a = !ls", "a = __unreadable__"),
        ("%run ./setup.py", "from setup import *"),
        ("!ls\na = (7\n% 4)\nb = '''\n!kept\n'''", "a = 7 % 4\nb = '\\n!kept\\n'"),
        ("for a in b:\n\tprint 'x: %d' % (a,\n 1)\n\tc = a", "for a in b:\n    pass\n    c = a"),
        ("if a: print 'x'\nelse: b = 1", "if a:\n    pass\nelse:\n    b = 1"),
        ("try:\n  a\nexcept E, e:\n  b", "try:\n    a\nexcept E as e:\n    b"),
        ("  a = 1\n  b\xa0= 2", "a = 1\nb = 2"),
        ("print 1\n@d\ndef f():\n  return 1", "@d\ndef f():\n    return 1"),
    ],
)
def test_what_jupyter_and_python_2_accept_is_not_broken(text, code):
    assert code_of(text) == (code, [])


@pytest.mark.parametrize(
    ("text", "code", "broken"),
    [
        ("a = 1\nb = = 2\nc = 3", "a = 1\nb = __unreadable__\nc = 3", [2]),
        ("a = f(1,\n  x=2,\nc = 3", "a = x = __unreadable__\nc = 3", [1]),
        ("a['k'] = 'open\nc = 3", "a = __unreadable__\nc = 3", [1]),
        ("a = 1\n    b = 2\nc = 3", "a = b = __unreadable__\nc = 3", [1]),
        ("a = '\0'\nc = 3", "a = __unreadable__\nc = 3", [1]),
        ("a = " + "(" * 500 + "1" + ")" * 500 + "\nc = 3", "a = __unreadable__\nc = 3", [1]),
    ],
    ids=range(6),
)
def test_a_broken_statement_costs_only_itself(text, code, broken):
    assert code_of(text) == (code, broken)


def test_lines_keep_their_numbers():
    assert parse("!ls\nprint 'a', \\\n 'b'\nx = = 1\n\ny = 2").statements[-1].lineno == 6
