"""The page as one file, with its pictures and runs made beforehand."""

from contextlib import suppress
from itertools import combinations
from typing import Any

from nngraph import files
from nngraph.errors import Error
from nngraph.graph.model import Graph
from nngraph.network import Network
from nngraph.page.document import OFFLINE, document
from nngraph.page.examples import Example, disturbed, examples
from nngraph.page.pictures import described, picture
from nngraph.page.recording import MOST_VALUES, record

MOST_PICTURES = 16


def write(net: Network, path: files.PathLike, data: files.PathLike | None = None) -> None:
    """Write a page that needs no server, with runs on the first samples of `data` or of the training data."""
    graph = net.core
    offered = examples(graph, data) if data else [disturbed(graph, example) for example in examples(graph)]
    offered = offered or [Example("", graph.state[graph.inputs] if len(graph.inputs) else None)]
    runs = [_run(net, example, MOST_VALUES // len(offered)) for example in offered]
    page = document(OFFLINE, network=described(graph), pictures=_pictures(graph), runs=runs)
    with files.replacing(path) as draft:
        draft.write_text(page, "utf-8")


def _run(net: Network, example: Example, budget: int) -> dict[str, Any]:
    """A run that fails, as one that overflows does, is no reason to go without the picture."""
    try:
        return {"name": example.name} | record(net, example.values, budget=budget)[0]
    except Error as error:
        return {"name": example.name, "neurons": [], "frames": [], "outcome": str(error)}


def _pictures(graph: Graph) -> list[dict[str, Any]]:
    """The diagram with each group expanded, and with several at once while they are few."""
    plain = picture(graph)
    groups = [item for item in plain["items"].values() if item.get("expandable")]
    for item in groups[MOST_PICTURES:]:
        item["expandable"] = False
    names = [item["group"] for item in groups[:MOST_PICTURES]]
    pictures = [plain, *(picture(graph, [name]) for name in names)]
    for count in range(2, len(names) + 1) if 2 ** len(names) <= MOST_PICTURES else ():
        for together in combinations(names, count):
            with suppress(Error):  # Too many neurons together. The page then expands one at a time.
                pictures.append(picture(graph, together))
    return pictures
