"""A folder for Numba's compiled kernels where its own are read-only."""

import atexit
import os
import shutil
import stat
import sys
import tempfile
from contextlib import suppress
from pathlib import Path


def ensure_kernel_cache() -> None:
    """Point ``NUMBA_CACHE_DIR`` at a private temporary folder if Numba can write to none of its usual ones.

    Numba does not even read a cache that it cannot write, so one that the variable names is copied there.

    Numba looks for its cache when a kernel is defined, and raises if there is none. So this must run before
    any module with a kernel is imported, and it does not import Numba, which is slow.
    """
    named = os.environ.get("NUMBA_CACHE_DIR", "")
    usual = [
        Path(__file__).parent / "__pycache__",
        Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "numba"),  # noqa: PTH111
    ]
    if not any(map(_is_writable, [Path(named)] if named else usual)):
        with suppress(OSError):  # a process that runs no kernel needs no temporary folder
            os.environ["NUMBA_CACHE_DIR"] = folder = _private_folder()
            if numba := sys.modules.get("numba"):
                numba.config.reload_config()
            if named:
                _copy_missing(Path(named), Path(folder))


def _copy_missing(cache: Path, to: Path) -> None:
    """Copy a cache's folders. Each appears whole or not at all, since other processes may be using them."""
    for package in cache.iterdir():
        if not (to / package.name).exists():
            with suppress(OSError), tempfile.TemporaryDirectory(dir=to) as draft:
                (copy := Path(draft, package.name)).mkdir()
                for file in package.iterdir():
                    shutil.copyfile(file, copy / file.name)
                copy.rename(to / package.name)


def _is_writable(folder: Path) -> bool:
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
        return True
    return False


def _private_folder() -> str:
    """Numba runs whatever it finds in its cache, so nobody else may be able to write there."""
    folder = Path(tempfile.gettempdir(), f"crowder-kernels-{os.geteuid()}")
    with suppress(FileExistsError):
        folder.mkdir(0o700)
    found = folder.lstat()
    if stat.S_ISDIR(found.st_mode) and found.st_uid == os.geteuid() and not found.st_mode & 0o077:
        return str(folder)
    fresh = tempfile.mkdtemp(prefix="crowder-kernels-")
    atexit.register(shutil.rmtree, fresh, ignore_errors=True)
    return fresh
