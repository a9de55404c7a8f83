"""Writes docs/gallery.md's entries and pictures, by running the commands in each spec's comment."""

import contextlib
import io
import re
import runpy
import shlex
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from PIL import Image

from nngraph import gallery
from nngraph.cli import main

PAGE = Path(__file__).with_name("gallery.md")
PICTURES = PAGE.with_suffix("")
SIZE = (900, 460)


def type_in(command: str) -> str:
    """Run a command of an entry in this process. Gives what it prints."""
    program, *arguments = shlex.split(command)
    with contextlib.redirect_stdout(io.TextIOWrapper(printed := io.BytesIO(), "utf-8")) as stream:
        if program == "python":
            with patch("sys.argv", arguments):
                runpy.run_path(arguments[0], run_name="__main__")
        else:
            main(arguments, standalone_mode=False)
        stream.flush()
        return printed.getvalue().decode()


def draw(name: str) -> None:
    """Keep a small copy of the picture that an entry's commands make."""
    with TemporaryDirectory() as folder, contextlib.chdir(folder):
        for command in [f"nngraph new {name}", *gallery.entry(name).commands]:
            type_in(command)
        picture = Image.open(f"{name}.png").convert("RGB")
    picture.thumbnail(SIZE, Image.Resampling.LANCZOS)
    picture.quantize(160, Image.Quantize.MAXCOVERAGE, kmeans=1).save(PICTURES / f"{name}.png", optimize=True)


def section(entry: gallery.Entry) -> str:
    name, commands = entry.name, "\n".join(entry.commands)
    return (
        f"### {name}\n\n**{entry.description}.** [{name}.yaml](../specs/{name}.yaml)\n\n{entry.comment}\n\n"
        f"```sh\nnngraph new {name}\n{commands}\n```\n\n![{entry.description}]({PICTURES.name}/{name}.png)\n"
    )


def page() -> str:
    """The page, with everything between its two marks written afresh."""
    parts = ["| Topic | Entries |\n|---|---|\n"]
    for topic, names in gallery.TOPICS.items():
        parts[0] += f"| {topic} | {', '.join(f'[{name}](#{name})' for name in names)} |\n"
        parts += [f"## {topic}\n", *(section(gallery.entry(name)) for name in names)]
    between = r"(?s)(?<=<!-- entries -->\n).*(?=<!-- end -->)"
    return re.sub(between, lambda _: "\n".join(parts), PAGE.read_text("utf-8"))


if __name__ == "__main__":
    PICTURES.mkdir(exist_ok=True)
    for each in gallery.NAMES:
        draw(each)
    PAGE.write_text(page(), "utf-8")
