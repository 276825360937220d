"""From a bundle on disk to a model that has passed its self-test."""

from collections.abc import Iterable

import numpy as np
from msgspec.structs import replace

from fusewise.config import Config
from fusewise.errors import UserError
from fusewise.messages import UNKNOWN, class_name
from fusewise.model.bundle import MOST_BYTES, BadBundleError, digest, unpack
from fusewise.model.graph import Graph, Graphs
from fusewise.model.manifest import ArchitectureRecord, GraphRecord, Manifest
from fusewise.model.memory import trim
from fusewise.model.model import Model


def load_model(config: Config, data: bytes | None = None) -> Model:
    """Load the config's bundle, or `data` in its place. UserError if it is damaged or does not match."""
    data = read_bundle(config) if data is None else data
    try:
        manifest, graphs = unpack(data)
        if reason := config.mismatch(manifest.sensors, manifest.rate_hz, manifest.window):
            raise BadBundleError(f"does not match the config: {reason}")
        few_shapes = config.trigger != "exposure"  # each exposure has a length of its own
        tested = _load_graphs(manifest, graphs, few_shapes)
        # The self-tests are done with, but for the windows that `speed` times.
        manifest = replace(manifest, graphs={"features": manifest.graphs["features"]})
        model = Model(manifest, tested, digest(data))
    except BadBundleError as error:
        raise UserError(
            f"{config.bundle} {error}. Copy the right one, or run `fusewise train` again"
        ) from error
    except LookupError as error:
        raise UserError(
            f"{config.bundle} is damaged (it lacks {error}). Run `fusewise train` again"
        ) from error
    finally:
        trim()
    if unknown := set(map(class_name, config.state.class_hold_s)) - {*model.classes, UNKNOWN}:
        raise UserError(
            f"state.class_hold_s names {', '.join(sorted(unknown))}, "
            f"but the classes of {config.bundle} are {', '.join(model.classes)}"
        )
    return model


def read_bundle(config: Config) -> bytes:
    try:
        if config.bundle.stat().st_size > MOST_BYTES:
            raise UserError(f"{config.bundle} is larger than a bundle may be, {MOST_BYTES >> 20} MB")
        return config.bundle.read_bytes()
    except OSError as error:
        raise UserError(f"{config.bundle}: {error.strerror}. `fusewise train` writes it") from error


def _load_graphs(manifest: Manifest, graphs: dict[str, bytes], few_shapes: bool) -> Graphs:
    """All are tested. Those that a healthy device with no lessons does not need are then unloaded, if
    they are quick to load again: forests are not."""
    unused = _parts(manifest.architectures[1:]) - _parts([manifest.architectures[0], manifest.present])
    quick = [
        name for name in graphs if name in {*unused, "embedding"} and b"TreeEnsemble" not in graphs[name]
    ]
    spare = {name: graphs.pop(name) for name in quick}
    for name, onnx in spare.items():
        _tested(name, onnx, manifest.graphs[name], False)
    # Loading takes several times a graph's size for a moment, so the largest go in while there is room.
    names = sorted(graphs, key=lambda name: -len(graphs[name]))
    loaded = {name: _tested(name, graphs.pop(name), manifest.graphs[name], few_shapes) for name in names}
    return Graphs(loaded, spare)


def _parts(architectures: Iterable[ArchitectureRecord | None]) -> set[str]:
    return {name for each in architectures if each for name in (each.fuser, *(m.graph for m in each.members))}


def _tested(name: str, onnx: bytes, record: GraphRecord, few_shapes: bool) -> Graph:
    try:
        graph = Graph(onnx, name == "features", few_shapes)
        rows = zip(*(tensor.array()[:, None] for tensor in record.inputs), strict=True)
        answer = np.concatenate([graph(*row) for row in rows])  # one at a time: a window may be large
        # Loose enough for another processor to take one branch of one tree the other way.
        agrees = np.allclose(answer, record.output.array(), rtol=0.01, atol=0.05)
        trim()  # or what each load leaves behind would add up
    except Exception as error:  # onnxruntime's errors share no narrower base
        raise BadBundleError(f"cannot be run ({name}.onnx: {error})") from error
    if not agrees:
        raise BadBundleError(f"fails its self-test ({name}.onnx gives other answers than in training)")
    return graph
