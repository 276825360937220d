"""What the daemon is measured against: live_peers.py careful|bare|tutorial MODEL PORT BROKER_PORT LENGTH HOP

All compute the first paper's 16 features a sensor, ask a forest, and publish each decision.
"""

import json
import os
import socket
import sys
import tty

import numpy as np
import paho.mqtt.client as mqtt
import serial


def features(samples):
    w = samples.T.reshape(2, 3, -1)
    mean, std, size = w.mean(2), w.std(2), np.sqrt((w * w).sum(1))
    z = (w - mean[..., None]) / (std[..., None] + 1e-9)
    pairs = (z * z[:, [1, 2, 0]]).mean(2)
    sizes = [size.mean(1), size.std(1), size.sum(1), np.abs(np.diff(size)).mean(1)]
    return np.column_stack([mean, std, w.max(2), pairs, *sizes]).reshape(1, -1)


def careful(model, port, length, hop, read=None):
    """Reads whatever has arrived, parses a whole window at once, and asks onnxruntime."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime as ort

    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    forest, lines, rest = ort.InferenceSession(model, options), [], b""
    read = read or (lambda: port.read(port.in_waiting or 1))
    print("Ready", flush=True)
    while True:
        *whole, rest = (rest + read()).split(b"\n")
        lines += whole
        while len(lines) >= length:
            samples = np.loadtxt(lines[:length], delimiter=",", dtype="f4")
            label, scores = forest.run(None, {"X": features(samples)})
            yield {"label": str(label[0]), "confidence": float(scores.max())}
            del lines[:hop]


def bare(model, port, length, hop):
    """The same without pyserial's reading: one blocking system call for each arrival, which is the floor."""
    tty.setraw(descriptor := port.fileno())
    os.set_blocking(descriptor, True)
    return careful(model, port, length, hop, lambda: os.read(descriptor, 4096))


def tutorial(model, port, length, hop):
    """`readline`, numpy and scikit-learn."""
    import joblib

    forest, rows = joblib.load(model), []
    print("Ready", flush=True)
    while True:
        rows.append([float(field) for field in port.readline().decode().split(",")])
        if len(rows) == length:
            yield {"label": str(forest.predict(features(np.array(rows)))[0])}
            del rows[:hop]


if __name__ == "__main__":
    kind, model, path, *numbers = sys.argv[1:]
    broker, length, hop = map(int, numbers)
    client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2)
    client.connect("127.0.0.1", broker)
    client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    client.loop_start()
    port = serial.Serial(path, 115200)
    for seq, decision in enumerate(globals()[kind](model, port, length, hop)):
        client.publish(f"fusewise/{kind}/decision", json.dumps({"seq": seq, **decision}), qos=1)
