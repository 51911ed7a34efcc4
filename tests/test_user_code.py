import subprocess
import sys
import threading
from importlib import import_module

from pipelore.user_code import digest_of, dumps, loads

CELL = """
from sklearn.base import BaseEstimator
SCALE = {scale}
def scaled(x):
    return {sign}x * SCALE
class Mine(BaseEstimator):
    def __init__(self, shift=0):
        self.shift = shift
    def predict(self, x):
        return [scaled(each) + self.shift for each in x]
"""


def defined(scale=2, sign="", before=""):
    names = {"__name__": "__main__"}
    exec(before + CELL.format(scale=scale, sign=sign), names)
    return names


def test_the_digest_follows_settings_code_and_globals_but_not_the_place():
    same = [defined()["Mine"](), defined(before="\n\n")["Mine"]()]
    others = [defined()["Mine"](1), defined(scale=3)["Mine"](), defined(sign="-")["Mine"]()]
    assert digest_of(same[0]) == digest_of(same[1])
    assert len({*map(digest_of, [same[0], *others])}) == 4


def test_what_cannot_be_hashed_never_shares_a_digest():
    lock = threading.Lock()
    assert digest_of(lock) != digest_of(lock)


def test_loading_leaves_the_users_class_as_it_is():
    names = defined()
    method = names["Mine"].predict
    assert loads(dumps(names["Mine"]())).predict([1]) == [2]
    assert names["Mine"].predict is method


def test_a_module_beside_the_script_is_not_needed_later(tmp_path, monkeypatch):
    (source := tmp_path / "my_own_models.py").write_text(CELL.format(scale=5, sign=""))
    monkeypatch.syspath_prepend(tmp_path)
    content = dumps(import_module("my_own_models").Mine(1))
    del sys.modules["my_own_models"]
    source.unlink()
    program = "import pickle, sys; print(pickle.load(sys.stdin.buffer).predict([2]))"
    assert (
        subprocess.check_output([sys.executable, "-c", program], input=content).strip() == b"[11]"
    )
