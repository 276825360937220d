"""The device half of fusewise: bytes from sensors in, decisions out."""

import os

# onnxruntime reads this once, at its first import. Every path to that import passes through here.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
