"""Reading a user's file, and replacing one whole or not at all."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from charset_normalizer import from_bytes

from nngraph import limits
from nngraph.errors import Error, suggest

PathLike = str | os.PathLike[str]

ENCODINGS = ["utf_8", "utf_16", "cp1252"]


@contextmanager
def reading(path: PathLike) -> Iterator[Path]:
    """Turn the system's refusal to read `path` into an `Error`."""
    path = Path(path)
    try:
        if "\0" in str(path):
            raise FileNotFoundError
        yield path
    except FileNotFoundError:
        raise Error(f"no such file. {_instead_of(path)}", place=str(path)) from None
    except OSError as error:
        raise Error(f"cannot be read: {error.strerror or error}.", place=str(path)) from None


def _instead_of(path: Path) -> str:
    alike = [other.name for other in path.parent.glob("*") if other.suffix == path.suffix]
    return suggest(path.name, sorted(alike)) if alike else "Check the path."


def read_text(path: PathLike) -> str:
    """The text of a UTF-8, UTF-16 or Windows file, without its byte-order mark."""
    with reading(path) as file, file.open("rb") as stream:
        data = stream.read(-1 if file.is_file() else limits.TABLE_BYTES + 1)  # a pipe states no size
    limits.check(len(data), limits.TABLE_BYTES, f"or more bytes in {path}", "Give less at a time.")
    # Judged on one character, so the first encoding that fits wins: a table is nothing like prose.
    match = from_bytes(
        data,
        steps=1,
        chunk_size=1,
        cp_isolation=ENCODINGS,
        threshold=float("inf"),
        preemptive_behaviour=False,
    ).best()
    if match is None or "\0" in str(match):
        raise Error("this is not a text file. Save it as UTF-8 text.", place=str(path))
    return str(match)


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """A path to write to, which takes the place of `path` only when the block has ended well.

    It has the same name, so that a library that goes by the suffix writes the right format.
    """
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            yield Path(path)  # A pipe or a device such as /dev/stdout has no content to keep.
            return
        target = Path(os.path.realpath(path))
        if target.exists() and not os.access(target, os.W_OK):
            raise OSError("it is read-only")  # Renaming over it would not ask.
        with TemporaryDirectory(prefix=".nngraph-", dir=target.parent) as folder:
            draft = Path(folder, Path(path).name)
            yield draft
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except BrokenPipeError:
        raise
    except OSError as error:
        cause = (error.strerror or error) if Path(path).parent.is_dir() else "its folder does not exist"
        raise Error(f"cannot be written: {cause}. Nothing was changed.", place=str(path)) from None


def suffix_of(path: PathLike, formats: Sequence[str], thing: str) -> str:
    """Which of these formats a path asks for, for a `thing` such as "a diagram"."""
    if not isinstance(path, str | os.PathLike):
        raise Error(f"expected a path for {thing}, not {type(path).__name__}.")
    if (suffix := Path(path).suffix.lower()) not in formats:
        cause = f"{thing} cannot be a {suffix!r} file." if suffix else "the name needs a suffix."
        raise Error(f"{cause} {suggest('', formats)}", place=str(path))
    return suffix
