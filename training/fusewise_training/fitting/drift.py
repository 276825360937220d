"""What the drift monitor needs from training: how well members agree while nothing has drifted."""

from fusewise_training.architecture import Architecture
from fusewise_training.fitting.cache import OutOfFoldCache


def usual_agreement(cache: OutOfFoldCache, architecture: Architecture) -> list[float]:
    """How often each member names the fused label on held-out windows, with Laplace smoothing.

    The mean over the members that a mask leaves is the drift monitor's `usual`.
    """
    labels = cache.fused(architecture).argmax(1)
    agrees = cache.outputs(architecture.members).argmax(2) == labels[:, None]
    return [float(count + 1) / (len(labels) + 2) for count in agrees.sum(0)]
