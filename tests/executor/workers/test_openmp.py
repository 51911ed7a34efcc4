import pytest

from pipelore.errors import PipeloreError
from pipelore.executor.workers import openmp


@pytest.mark.parametrize(
    ("systems", "symptom", "remedy"),
    [
        (["darwin"], "Library not loaded: @rpath/libomp.dylib", "brew install libomp"),
        (["pop", "ubuntu"], "libgomp.so.1: cannot open shared object", "apt-get install libgomp1"),
        (["rocky", "rhel"], "libgomp.so.1: cannot open shared object", "dnf install libgomp"),
        (["win32"], "module 'lib_lightgbm.dll' (or one of its dependencies)", "VCRedist"),
        (["nixos"], "libgomp.so.1: cannot open shared object", "the package libgomp"),
    ],
)
def test_the_remedy_is_for_this_system(monkeypatch, systems, symptom, remedy):
    monkeypatch.setattr(openmp, "_systems", lambda: systems)
    with pytest.raises(PipeloreError, match=remedy), openmp.explaining_openmp():
        raise PipeloreError("The model does not work here.") from OSError(symptom)


def test_other_errors_pass():
    with pytest.raises(PipeloreError, match="no file"), openmp.explaining_openmp():
        raise PipeloreError("There is no file libgomp.so.1.")
