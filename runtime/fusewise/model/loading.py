"""From a bundle on disk to a model that has passed its self-test."""

import hashlib

import numpy as np
from msgspec.structs import replace

from fusewise.config import Config
from fusewise.errors import UserError
from fusewise.messages import UNKNOWN, class_name
from fusewise.model.bundle import MOST_BYTES, BadBundleError, unpack
from fusewise.model.graph import Graph
from fusewise.model.manifest import GraphRecord
from fusewise.model.memory import trim
from fusewise.model.model import Model


def load_model(config: Config, data: bytes | None = None) -> Model:
    """Load the config's bundle, or `data` in its place. UserError if it is damaged or does not match."""
    data = read_bundle(config) if data is None else data
    try:
        manifest, graphs = unpack(data)
        if reason := config.mismatch(manifest.sensors, manifest.rate_hz, manifest.window):
            raise BadBundleError(f"does not match the config: {reason}")
        tested = {name: _tested(name, graphs.pop(name), record) for name, record in manifest.graphs.items()}
        # The self-tests are done with, but for the windows that `speed` times.
        manifest = replace(manifest, graphs={"features": manifest.graphs["features"]})
        model = Model(manifest, tested, hashlib.sha256(data).hexdigest()[:12])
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


def _tested(name: str, onnx: bytes, record: GraphRecord) -> Graph:
    try:
        graph = Graph(onnx, arena=name == "features")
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
