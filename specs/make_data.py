"""Writes the gallery's data files beside this script: ``python specs/make_data.py``."""

from pathlib import Path

import numpy as np

HERE = Path(__file__).parent

LETTERS = """
....##.... ......#### ###....... ##########
...####... ......#### ###....... ##########
..######.. ......#### ###....... .....####.
.###..###. ......#### ###....... ....####..
.###..###. ......#### ###....... ...####...
.########. ......#### ###....... ..####....
########## ###...#### ###....... .####.....
###....### ###...#### ########## ####......
###....### #########. ########## ##########
###....### .#######.. ########## ##########
"""


def write(name, rows, header="", digits="%.4g"):
    np.savetxt(HERE / name, rows, digits, ",", header=header, comments="")


def letters(random):
    pixels = np.array([[list(part) for part in line.split()] for line in LETTERS.strip().splitlines()])
    patterns = np.where(pixels == "#", 1, -1).swapaxes(0, 1).reshape(-1, 100)
    write("letters.csv", patterns)
    write("probes.csv", [pattern * random.permutation([-1] * 15 + [1] * 85) for pattern in patterns])


def surface(random):
    a, b = random.random((2, 1500)).round(3)
    write("surface.csv", np.c_[a, b, (np.sin(2 * np.pi * a) * np.cos(2 * np.pi * b)).round(3)], "a,b,z")


if __name__ == "__main__":
    for make in (letters, surface):
        make(np.random.default_rng(0))
