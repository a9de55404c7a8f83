"""Make the pictures of plots.md and analysis.md by running their commands: ``python docs/make_plots.py``."""

import re
import shlex
import shutil
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

from nngraph.cli import main

DOCS = Path(__file__).resolve().parent


def make(page: str) -> None:
    """Run each plot command whose file the page shows, and keep that with few colours."""
    for text, name in re.findall(r"```yaml\n(# (\S+)\n.*?)```", page, re.DOTALL):
        Path(name).write_text(text, "utf-8")
    for command, name in re.findall(r"^\$ nngraph (plot .* -o (\S+))$", page, re.MULTILINE):
        if f"images/plot-{name}" not in page:
            continue
        main(shlex.split(command), standalone_mode=False)
        target = DOCS / "images" / f"plot-{name}"
        if target.suffix == ".gif":
            shutil.copy(name, target)
        else:
            picture = Image.open(name).convert("RGB")
            picture.quantize(255, Image.Quantize.MAXCOVERAGE).save(target, optimize=True)


if __name__ == "__main__":
    with TemporaryDirectory() as folder, chdir(folder):
        shutil.copytree(DOCS.parent / "specs", "specs")
        for name in "plots.md", "analysis.md":
            make((DOCS / name).read_text("utf-8"))
