"""What a sweep gives back: its table, the means and spreads over seeds, and their plot."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from nngraph.errors import Error, suggest
from nngraph.files import PathLike
from nngraph.sweeps.ledger import spelled
from nngraph.sweeps.trials import SCORES, Row

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from nngraph.plots import Plot

PREFERRED = [f"{data}_{measure}" for data in ("test", "train") for measure in ("accuracy", "rmse", "loss")]


@dataclass(frozen=True)
class Sweep:
    """The results of a sweep. ``pandas.DataFrame`` takes `rows` and `summary` as they are."""

    fields: list[str]
    """The paths that were varied."""
    rows: list[Row] = field(repr=False)
    """For each trial: its fields, ``seed``, scores, ``epochs``, ``stopped`` and ``error``."""

    @property
    def scores(self) -> list[str]:
        """The scores that these trials have, the most telling first."""
        return [name for name in PREFERRED if any(row[name] is not None for row in self.rows)]

    @property
    def summary(self) -> list[Row]:
        """For each point of the grid: its ``trials``, how many ``failed``, and each score's mean and sd."""
        table, scores = [], [name for name in SCORES if name in self.scores]
        for rows in _grouped(self.rows, self.fields).values():
            point = {name: rows[0][name] for name in self.fields}
            point |= {"trials": len(rows), "failed": sum(bool(row["error"]) for row in rows)}
            for name in scores:
                values = [row[name] for row in rows if row[name] is not None]
                point[f"{name}_mean"] = float(np.mean(values)) if values else None
                point[f"{name}_sd"] = float(np.std(values, ddof=1)) if len(values) > 1 else None
            table.append(point)
        return table

    def plot(self, path: PathLike | None = None, score: str | None = None, ax: Axes | None = None) -> Plot:
        """A score against the first field: a dot for each trial, and the mean with its sd.

        Each combination of the other fields is a curve.
        """
        from nngraph.plots import sheet
        from nngraph.view.colours import SERIES

        score = choose(score, self.scores)
        along, *others = self.fields or ["seed"]
        curves, handles = _grouped(self.summary if self.fields else [], others), []
        with sheet.panel(path, ax) as axes:
            place = _places(axes, [row[along] for row in self.rows])
            for at, (name, rows) in enumerate(_grouped(self.rows, others).items()):
                look = {
                    "color": SERIES[at % len(SERIES)],
                    "linestyle": ["-", "--", ":"][at // len(SERIES) % 3],
                }
                dots = np.array([(place[spelled(row[along])], row[score]) for row in rows], float)
                axes.scatter(*dots.T, s=12, color=look["color"], alpha=0.35, linewidths=0)
                means = [
                    (place[spelled(point[along])], point[f"{score}_mean"], point[f"{score}_sd"])
                    for point in curves.get(name, [])
                ]
                x, mean, sd = np.array(sorted(means), float).reshape(-1, 3).T
                handles.append(axes.errorbar(x, mean, sd, marker="o", markersize=5, capsize=3, **look))
            axes.set(xlabel=sheet.text(along), ylabel=score.replace("_", " "), title="Mean ± sd over seeds")
            if others:
                sheet.key(axes, handles, [sheet.text(", ".join(name)) for name in curves])
                axes.get_legend().set_title("\n".join(map(sheet.text, others)), {"size": 10})
        return axes.figure


def choose(score: str | None, scores: list[str]) -> str:
    """The score that is asked for, or else the first."""
    if (score := score or next(iter(scores), "test_loss")) not in scores:
        raise Error(f"no trial has the score {score!r}. {suggest(score, scores)}")
    return score


def _grouped(rows: list[Row], names: list[str]) -> dict[tuple[str, ...], list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(spelled(row[name]) for name in names)].append(row)
    return groups


def _places(axes: Any, values: list[Any]) -> dict[str, float]:
    """Where each value lies along the axis: numbers by size, on a log scale if they span decades."""
    from nngraph.plots import sheet

    if all(isinstance(value, Real) and not isinstance(value, bool) for value in values):
        if min(values) > 0 and max(values) >= 50 * min(values):
            axes.set_xscale("log")
        elif all(isinstance(value, int) for value in values):
            sheet.whole_numbers(axes.xaxis, "")
        return {spelled(value): value for value in values}
    names = list(dict.fromkeys(map(spelled, values)))
    sheet.write_ticks(axes.xaxis, range(len(names)), list(map(sheet.text, names)))
    axes.set_xlim(-0.5, len(names) - 0.5)
    return {name: at for at, name in enumerate(names)}
