"""``nngraph train``."""

from __future__ import annotations

from itertools import zip_longest
from math import nan
from pathlib import Path
from typing import TYPE_CHECKING

import click

from nngraph import limits
from nngraph.cli import arguments, terminal
from nngraph.errors import Error

if TYPE_CHECKING:
    from nngraph.learn.history import History
    from nngraph.network import Network

MOST_CLASSES = 12
"""A confusion matrix is printed for up to this many classes."""


@click.command()
@arguments.spec
@click.option(
    "-o",
    "--output",
    type=arguments.FILE,
    callback=arguments.output,
    help="Save the network as this .yaml, .json or .safetensors file. Default: NAME.trained.yaml here.",
)
@click.option("--data", type=arguments.FILE, help="Train on this file instead of the spec's data.")
@click.option(
    "--history", type=arguments.FILE, callback=arguments.output, help="Write each epoch's loss as CSV."
)
@arguments.seed
def train(spec: Path, output: Path | None, data: Path | None, history: Path | None, seed: int | None) -> None:
    """Run the spec's training phases, score the network and save it.

    Ctrl-C stops the training and saves what has been learnt.
    """
    from nngraph.learn.history import Interrupted
    from nngraph.network import load

    arguments.keep([spec, data], history)
    net = load(spec, seed=seed)
    output = _destination(net, spec, output)
    try:
        with terminal.progress() as progress:
            record, interrupted = net.fit(data, progress=progress), False
    except Interrupted as stop:
        record, interrupted = stop.history, True
    net.save(output)
    if history:
        _save_history(history, record)
    _report(record)
    terminal.say(f"Saved {output}")
    if interrupted:
        raise KeyboardInterrupt


def _destination(net: Network, spec: Path, output: Path | None) -> Path:
    """A file that can hold this network, found before any time is spent on training."""
    large = len(net.core.values) > limits.TEXT_NUMBERS // 3
    if output is None:
        return arguments.trained_name(spec.with_suffix(".safetensors") if large else spec)
    if output.suffix.lower() not in (".yaml", ".yml", ".json", ".safetensors"):
        raise Error("a trained network is saved as .yaml, .json or .safetensors. Use one.", place=str(output))
    return output


def _report(history: History) -> None:
    phases = history.phases or [history]
    for at, phase in enumerate(phases, 1):
        name = f"Phase {at}, {phase.rule}" if len(phases) > 1 else phase.rule
        terminal.say(f"{name}: {phase.reason}", fg="yellow" if phase.missed else None)
    scores = history.scores
    if scores:
        classes = any(score.accuracy is not None for score in scores.values())
        rows = [(name, s.loss, f"{s.accuracy:.1%}" if classes else "") for name, s in scores.items()]
        terminal.say()
        terminal.table(("", "loss", "accuracy" if classes else ""), rows)
        terminal.say()
        name, score = list(scores.items())[-1]
        if classes and score.accuracy < 1 and len(score.classes) <= MOST_CLASSES:
            counts = [
                (label, *row) for label, row in zip(score.classes, score.confusion.tolist(), strict=True)
            ]
            terminal.table(("true \\ given", *score.classes), counts, f"Classes of the {name} samples")
            terminal.say()
    if any(phase.missed for phase in phases):
        terminal.warn("warning: training failed to reach its goal.")


def _save_history(path: Path, history: History) -> None:
    from nngraph.tables.write import save_csv

    rows = [
        (at, phase.rule, epoch, loss, validation)
        for at, phase in enumerate(history.phases or [history], 1)
        for epoch, (loss, validation) in enumerate(
            zip_longest(phase.loss, phase.validation, fillvalue=nan), 1
        )
    ]
    names = ["phase", "rule", "epoch", "loss", "validation"][: 4 + any(row[4] == row[4] for row in rows)]
    save_csv(path, names, ([row[at] for row in rows] for at in range(len(names))))
