"""The offline half of fusewise: recordings in, a bundle out."""

import fusewise  # noqa: F401  (turns onnxruntime's telemetry off before anything here imports it)
