"""Runs phases of training, one after another."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from nngraph.data.prepare import prepare
from nngraph.data.samples import Dataset, Samples, split
from nngraph.errors import Error, Field
from nngraph.learn import backprop, delta, kohonen, memories, perceptron, ridge
from nngraph.learn.course import Callback, Course, DivergedError, Progress
from nngraph.learn.history import History, Interrupted, Score
from nngraph.learn.scores import score, supervised_data
from nngraph.running.runner import Runner
from nngraph.spec import validate
from nngraph.spec.phases import Kohonen, Memorise, Phase, Supervised

RULES: dict[str, Callable[[Course], None]] = {
    "perceptron": perceptron.train,
    "delta": delta.train,
    "backprop": backprop.train,
    "kohonen": kohonen.train,
    "ridge": ridge.train,
    **dict.fromkeys(memories.RULES, memories.train),
}


def phases_for(runner: Runner, options: dict[str, Any]) -> list[Any]:
    """One phase if the options name a `rule`; else the spec's, each with the options that it takes."""
    phases = runner.graph.spec.train
    options = {
        name: value.item() if isinstance(value, np.generic) else value for name, value in options.items()
    }
    if "rule" in options:
        return [validate(Phase, options)]
    if not phases:
        raise Error("the spec has no `train` phases. Add one, or name a rule, as in rule='backprop'.")
    unknown = options.keys() - {name for phase in phases for name in type(phase).model_fields}
    changed = []
    for phase in phases:
        own = {
            name: value
            for name, value in options.items()
            if name in type(phase).model_fields or name in unknown
        }
        given = {name: getattr(phase, name) for name in phase.model_fields_set}
        changed.append(validate(Phase, given | own) if own else phase)
    return changed


def fit(
    runner: Runner,
    X: Any,
    Y: Any,
    options: dict[str, Any],
    callback: Callback | None,
    progress: Progress | None,
    new_course: Callable[..., Course] = Course,
) -> History:
    graph, phases, histories = runner.graph, phases_for(runner, options), list[History]()
    is_given = X is not None or Y is not None
    data: Any = graph.spec.first_data()
    for number, phase in enumerate(phases):
        data = (X, Y) if is_given else data if phase.data is None else phase.data
        histories.append(History(phase.rule))
        with _inside(() if "rule" in options else ("train", number)), _undone_on_error(runner):
            if data is None:
                raise Error("has no data. Give it `data`, or pass X and Y to `fit`.")
            with _inside(() if is_given else ("data",)):
                dataset = _dataset(runner, phase, data, learn=True)
            course = new_course(runner, phase, dataset.train, histories[-1], None, callback, progress)
            course.label = phase.rule if len(phases) == 1 else f"{phase.rule} ({number + 1} of {len(phases)})"
            _hold_out(course)
            if graph.spec.trained and isinstance(phase, Supervised):
                graph.spec.trained.rows = phase.rows if dataset.train.starts is None else "ticks"
            try:
                RULES[phase.rule](course)
            except DivergedError as error:
                course.restore(course.start)
                raise _explained(course, error) from None
            except KeyboardInterrupt:
                course.stop("interrupted")
                raise Interrupted(History.of(histories)) from None
            if not is_given and isinstance(phase, Supervised | Memorise | Kohonen):
                course.history.scores = _scores(course, dataset)
        if course.history.stopped == "callback":
            break
    return History.of(histories)


@contextmanager
def _inside(at: Field) -> Iterator[None]:
    """Say which field the problems raised here lie in, unless they have a place of their own."""
    try:
        yield
    except Error as error:
        error.problems[:] = [
            each if each.place else replace(each, at=at + each.at) for each in error.problems
        ]
        raise


@contextmanager
def _undone_on_error(runner: Runner) -> Iterator[None]:
    """A phase that fails leaves no classes, no fitted scale and no mark of being trained."""
    graph = runner.graph
    trained, notes = graph.spec.trained, [(node, node.labels, node.scaling) for node in graph.nodes.values()]
    try:
        yield
    except Error:
        graph.spec.trained = trained
        for node, labels, scaling in notes:
            node.labels, node.scaling = labels, scaling
        graph.touch()
        raise


def _dataset(runner: Runner, phase: Any, data: Any, learn: bool) -> Dataset:
    if isinstance(phase, Supervised):
        return supervised_data(runner, phase, data, learn)
    is_paired = isinstance(phase, Memorise) and len(runner.graph.inputs) > 0
    return prepare(runner.graph, data, targets="required" if is_paired else "none", learn=learn)


def _hold_out(course: Course) -> None:
    validation = getattr(course.phase, "validation", None)
    with _inside(("validation",)):
        if isinstance(validation, float):
            course.train, course.validation = split(
                course.train, validation, course.runner.graph.spec.seed + 1
            )
        elif validation is not None:
            is_pair = (
                isinstance(validation, list | tuple)
                and isinstance(course.phase, Supervised)
                and len(validation) == 2
            )
            data = tuple(validation) if is_pair and np.ndim(validation[0]) > 1 else validation
            course.validation = _dataset(course.runner, course.phase, data, learn=False).train


def _scores(course: Course, dataset: Dataset) -> dict[str, Score]:
    runner, phase, (train, test, classes) = course.runner, course.phase, dataset
    scores = {"train": score(runner, phase, train, classes)}
    if test is not None:
        if (
            train.starts is not None
            and train.size == 1
            and train.targets is not None
            and test.targets is not None
        ):
            # The end of one sequence: the teacher, if any, leads up to it as in training.
            known = len(train.targets)
            test = Samples(test.inputs, np.concatenate([train.targets, test.targets[known:]]), test.starts)
            phase = phase.model_copy(update={"warmup": known})
        scores["test"] = score(runner, phase, test, classes)
    return scores


def _explained(course: Course, error: Error) -> Error:
    graph, remedies = (
        course.runner.graph,
        ["Lower the `rate`" + " or the `momentum`" * bool(getattr(course.phase, "momentum", 0))],
    )
    largest = np.abs(course.train.inputs).max(initial=0)
    if largest > 10 and not any(node.scaling for node in graph.nodes.values()):
        remedies.append(f"or give the inputs, which reach {largest:.3g}, `scale: standard`")
    if course.runner.plan.memory:
        remedies.append("or weaken the loops")
    return Error(
        f"training diverged in epoch {course.history.epochs + 1}: {error} The steps are likely too large. "
        f"{', '.join(remedies)}. The weights are as they were before this phase."
    )
