"""What a user writes, as Pydantic models."""

from nngraph.spec.edges import EdgeSpec
from nngraph.spec.fields import Schedule, validate
from nngraph.spec.network import Dynamics, Spec, Trained
from nngraph.spec.nodes import NodeSpec, Table, Tiles
from nngraph.spec.places import located

__all__ = [
    "Dynamics",
    "EdgeSpec",
    "NodeSpec",
    "Schedule",
    "Spec",
    "Table",
    "Tiles",
    "Trained",
    "located",
    "validate",
]
