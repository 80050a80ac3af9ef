"""SciPy's and scikit-learn's own tests of the classes that we replace, run on ours.

They are read from the installed packages, so they follow whatever version is there.
"""

import importlib.util
from pathlib import Path
from types import SimpleNamespace

import pytest
import scipy.stats
import sklearn.neighbors

from parzen.scipy import gaussian_kde
from parzen.sklearn import KernelDensity


def load(package, file, swapped):
    """A fresh copy of a peer's test module, which sees our class from its first line on."""
    path = Path(package.__file__).parent / "tests" / file
    spec = importlib.util.spec_from_file_location(f"peer_{path.stem}", path)
    module = importlib.util.module_from_spec(spec)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(package, swapped.__name__, swapped)
        patch.setattr(pytest, "mark", Marks())
        spec.loader.exec_module(module)
    return module


class Marks:
    """pytest.mark, without SciPy's mark for very slow tests, which are quick on our class."""

    def __getattr__(self, name, marks=pytest.mark):
        return marks.skipif(False, reason="") if name == "xslow" else getattr(marks, name)


SCIPY = load(scipy.stats, "test_kdeoth.py", gaussian_kde)
SCIPY.stats = SimpleNamespace(**vars(scipy.stats) | {"gaussian_kde": gaussian_kde})
SKLEARN = load(sklearn.neighbors, "test_kde.py", KernelDensity)

globals().update(
    (name.replace("test_", f"test_{peer}_", 1), function)
    for peer, module in (("scipy", SCIPY), ("sklearn", SKLEARN))
    for name, function in vars(module).items()
    if name.startswith("test_")
)


def test_the_suites_see_our_classes():
    assert SCIPY.stats.gaussian_kde is gaussian_kde
    assert issubclass(SCIPY._kde_subclass1, gaussian_kde)
    assert SKLEARN.KernelDensity is KernelDensity
    assert scipy.stats.gaussian_kde is not gaussian_kde
    assert sum(name.startswith(("test_scipy", "test_sklearn")) for name in globals()) > 25
