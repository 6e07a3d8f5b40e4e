"""Files on disk or in an object store, named by a path, a glob or a URL and opened with ``pyarrow.fs``."""

import json
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from hashlib import blake2b
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote
from uuid import uuid4

import pyarrow as pa
from pyarrow import fs

from airflow_crowder.config.bundles import bundled_files, in_bundle
from airflow_crowder.config.settings import plain_url, split_options
from airflow_crowder.core.errors import InputError, WriteError

Buckets = Callable[[str], fs.FileSystem]
_buckets: ContextVar[Buckets | None] = ContextVar("buckets", default=None)


@contextmanager
def opening_s3(buckets: Buckets | None) -> Iterator[None]:
    """Make ``locate`` open S3 buckets with ``buckets``, in place of the environment's credentials."""
    token = _buckets.set(buckets)
    try:
        yield
    finally:
        _buckets.reset(token)


@dataclass(frozen=True)
class File:
    """A file or folder, which need not exist.

    :param connect: Returns the file system. It is called at every use, so temporary credentials are renewed.
    :param path: The path within that file system.
    :param scheme: The URL's scheme, or empty for a local file.
    :param listed: What the folder's listing said about the file, if it came from one.
    """

    connect: Callable[[], fs.FileSystem] = field(compare=False)
    path: str
    scheme: str = ""
    listed: fs.FileInfo | None = field(default=None, compare=False)

    def __truediv__(self, name: str) -> "File":
        return self.at(f"{self.path}/{name}")

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the file with its file system, and so with the current credentials."""
        return _file_on, (self.filesystem, self.path, self.scheme)

    def __str__(self) -> str:
        return f"{self.scheme}://{self.path}" if self.scheme else self.path

    def at(self, path: str) -> "File":
        return File(self.connect, path, self.scheme)

    @property
    def filesystem(self) -> fs.FileSystem:
        return self.connect()

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).name

    @property
    def parent(self) -> "File":
        return self.at(str(PurePosixPath(self.path).parent))

    @property
    def info(self) -> fs.FileInfo:
        """The type, size and time of change. A file from a listing gives them as listed, without a request."""
        return self.listed or self.filesystem.get_file_info(self.path)

    def children(self, *, recursive: bool = False) -> list["File"]:
        """The files in this folder, sorted by path. A missing folder has none."""
        found = self.filesystem.get_file_info(fs.FileSelector(self.path, True, recursive))
        files = [File(self.connect, info.path, self.scheme, info) for info in found if info.is_file]
        return sorted(files, key=lambda file: file.path)

    @contextmanager
    def replace(self) -> Iterator[pa.NativeFile]:
        """Write a hidden draft and move it here, so that readers see the old content or the new, never a part."""
        self._create_parent()
        draft = self.parent / f".{self.name}.{uuid4().hex[:8]}"
        try:
            with self._writing():
                with self.filesystem.open_output_stream(draft.path, compression=None) as stream:
                    yield stream
                if isinstance(self.filesystem, fs.LocalFileSystem):
                    with Path(draft.path).open("rb+") as written:
                        os.fsync(written)  # the ledger may point here after a power cut
                draft._rename(self)
        except BaseException:
            with suppress(OSError):
                draft.delete()
            raise

    def move(self, target: "File") -> None:
        """Move the file to ``target`` on the same file system, replacing any file there."""
        target._create_parent()
        with target._writing():
            self._rename(target)

    def delete(self) -> None:
        """Delete the file if it exists."""
        with suppress(FileNotFoundError), self._writing():
            self.filesystem.delete_file(self.path)

    def _rename(self, target: "File") -> None:
        try:
            self.filesystem.move(self.path, target.path)
        except NotImplementedError:  # Azure Blob renames only in accounts with a hierarchical namespace
            self.filesystem.copy_file(self.path, target.path)
            self.filesystem.delete_file(self.path)

    def _create_parent(self) -> None:
        if self.scheme != "s3":  # it has no folders, and Arrow would write a marker at every level above
            try:
                self.filesystem.create_dir(self.parent.path)
            except OSError as error:
                raise WriteError.of(self, error) from error

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except (FileNotFoundError, WriteError):
            raise  # the former tells callers that another run has swept the file away
        except OSError as error:
            raise WriteError.of(self, error) from error


def _file_on(filesystem: fs.FileSystem, path: str, scheme: str) -> File:
    return File(lambda: filesystem, path, scheme)


def locate(location: str) -> File:
    """Return the file that a path or URL names."""
    if "://" not in location:
        return File(fs.LocalFileSystem, os.path.abspath(location))  # noqa: PTH100 (resolves "..", not links)
    try:
        place, options = split_options(plain_url(location))
    except ValueError as error:
        raise InputError(f"A URL {error}.") from None
    scheme, _, path = place.partition("://")
    if scheme == "s3" and (buckets := _buckets.get()):
        if options:
            raise InputError(f"{place}: the connection sets the endpoint and region. Remove {options!r}.")
        return File(partial(buckets, path.partition("/")[0]), unquote(path).rstrip("/"), scheme)
    try:
        filesystem, path = fs.FileSystem.from_uri(location)
    except pa.ArrowException:
        raise InputError(
            f"Cannot open the {scheme}:// URL. Use a path, or a URL that pyarrow.fs knows."
        ) from None
    return _file_on(filesystem, path.rstrip("/"), "" if scheme == "file" else scheme)


def absolute(location: str) -> str:
    """Return a location that means the same from any working directory."""
    return location if "://" in location else locate(location).path


def expand(location: str) -> list[File]:
    """Return the existing files at a location, which may hold ``*`` and ``**/``. A glob takes one listing."""
    file = locate(location)
    if "*" not in file.path:
        info = file.info
        return [File(file.connect, file.path, file.scheme, info)] if info.is_file else []
    folder = file.at(file.path.partition("*")[0].rpartition("/")[0])
    deep = "/" in file.path[len(folder.path) + 1 :]
    return [found for found in folder.children(recursive=deep) if _fits(found, file.path)]


def matches(file: File, location: str) -> bool:
    """Return whether ``file`` is, or once written would be, among the files at ``location``."""
    return _fits(file, locate(location).path)


def _fits(file: File, glob: str) -> bool:
    pattern = re.escape(glob).replace(r"\*\*/", "(?:.*/)?").replace(r"\*", "[^/]*")
    hidden = "*" in glob and file.name.startswith((".", "~$"))  # drafts, and Excel's lock files
    return not hidden and re.fullmatch(pattern, file.path) is not None


def stamp(locations: Sequence[str]) -> str | None:
    """Return a digest of the files' names, sizes and times, or ``None`` if a location has no file."""
    files = [expand(location) for location in locations]
    if not all(files):
        return None
    lasting = (found for location, found in zip(locations, files, strict=True) if not in_bundle(location))
    listing = [(file.path, file.info.size, file.info.mtime_ns) for found in lasting for file in found]
    return blake2b(json.dumps([*listing, *bundled_files(locations)]).encode(), digest_size=8).hexdigest()
