"""`python3 tasks.py demo` or `python3 tasks.py test [PYTEST ARGUMENTS]`. Each sets up .venv by itself."""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
PYTHON = ROOT / ".venv" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def python(*words: str) -> None:
    if code := subprocess.run([PYTHON, *words], cwd=ROOT).returncode:
        sys.exit(code)


def install(target: str) -> None:
    if not PYTHON.exists():
        venv.create(ROOT / ".venv", with_pip=True)
    print(f"Installing {target} into .venv", flush=True)
    python("-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--editable", target)


def demo() -> None:
    """Train, run and draw XOR, a CMAC and a Hopfield memory."""
    install(".")
    (ROOT / "out").mkdir(exist_ok=True)
    for name, data in {
        "xor": "specs/xor.csv",
        "cmac": "-x 0.25,0 -x 0.25,0.5",
        "hopfield": "specs/probes.csv",
    }.items():
        trained = f"out/{name}.yaml"
        for command in (
            f"train specs/{name}.yaml -o {trained}",
            f"run {trained} {data}",
            f"draw {trained} -o out/{name}.svg",
        ):
            print(f"\n$ nngraph {command}", flush=True)
            python("-m", "nngraph", *command.split())


def test(*arguments: str) -> None:
    install(".[test]")
    python("-m", "pytest", "--numprocesses", "auto", "--maxprocesses", "4", *arguments)


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("nngraph needs Python 3.11 or later.")
    if sys.argv[1:] == ["demo"]:
        demo()
    elif sys.argv[1:2] == ["test"]:
        test(*sys.argv[2:])
    else:
        sys.exit(__doc__)
