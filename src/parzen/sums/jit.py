"""The one way in which this package compiles a function."""

import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime.nrt import rtsys

F = TypeVar("F", bound=Callable[..., Any])

_njit: Any = numba.njit  # whose annotations lack the options used here
# Fused multiply-add is the only liberty taken: log densities need infinities and NaN checks.
_OPTIONS: dict[str, Any] = {"nogil": True, "fastmath": {"contract"}, "error_model": "numpy"}


def compiled(function: F) -> F:
    """Compile on first call, without the GIL, and keep the result on disk if anywhere allows.

    A closure over integers is compiled once for each set of values, which it sees as constants.
    """
    function.__qualname__ += "".join(f"_{c.cell_contents}" for c in function.__closure__ or ())
    # Numba's cache watches the function's own file alone. Its entries are filed by qualified
    # name, so a digest of the callees' files there keeps an upgrade from running stale code.
    function.__qualname__ += f"_{_imports_digest(function.__module__):08x}"
    dispatcher = _njit(no_cfunc_wrapper=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # no writable cache folder
        dispatcher._cache = _QuickCache(function)  # type: ignore[no-untyped-call]
    return cast(F, dispatcher)


class _QuickCache(FunctionCache):
    """What `cache=True` gives, except that a hit does not first import the whole compiler.

    That import takes 0.3 s, and machine code needs only the runtime's symbols.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)  # type: ignore[no-untyped-call]


def inlined(function: F) -> F:
    """A helper that only compiled functions call, and that becomes part of each."""
    # Without reference counts (so it cannot allocate), passing arrays to it costs nothing.
    options = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(F, _njit(_nrt=False, **options, **_OPTIONS)(function))


@cache
def _imports_digest(module: str) -> int:
    """A checksum of the package's modules that `module` imports, directly or not."""
    seen, pending = {module}, [module]
    while pending:
        for value in list(vars(sys.modules[pending.pop()]).values()):
            is_module = isinstance(value, ModuleType)
            home = str(getattr(value, "__name__" if is_module else "__module__", ""))
            if home.startswith(("parzen.sums.", "parzen.kernels.profiles")) and home not in seen:
                seen.add(home)
                pending.append(home)
    files = [Path(str(sys.modules[name].__file__)) for name in sorted(seen - {module})]
    return zlib.crc32(b"".join(file.read_bytes() for file in files))


class _FirstRunNotice(event.Listener):
    """Explains the pause, once a process, to someone waiting at a terminal."""

    given = False

    def on_start(self, happening: Any) -> None:
        ours = happening.data["dispatcher"].py_func.__module__.startswith("parzen.")
        if ours and not self.given and sys.stderr and sys.stderr.isatty():
            self.given = True
            print("parzen: compiling for this machine; later runs skip this.", file=sys.stderr)

    def on_end(self, happening: Any) -> None:
        pass


event.register("numba:compile", _FirstRunNotice())
