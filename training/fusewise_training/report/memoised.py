"""A model that computes nothing twice, for playing the same windows to two devices."""

from collections import ChainMap

from fusewise.base.samples import Array
from fusewise.model.graph import Graph
from fusewise.model.model import Model


class MemoisedGraph(Graph):
    def __init__(self, graph: Graph) -> None:
        vars(self).update(vars(graph))
        self._seen: dict[tuple[object, ...], Array] = {}

    def __call__(self, *inputs: Array) -> Array:
        if (key := tuple((each.shape, each.tobytes()) for each in inputs)) not in self._seen:
            self._seen[key] = super().__call__(*inputs)
        return self._seen[key].copy()  # callers write to what they get


def memoised(model: Model) -> Model:
    """It keeps every input and output for as long as it lives."""
    loaded: dict[str, Graph] = {name: MemoisedGraph(graph) for name, graph in dict(model.graphs).items()}
    return Model(model.manifest, ChainMap(loaded, model.graphs), model.digest)
