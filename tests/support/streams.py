"""Simulated samples through the pipeline, with no I/O."""

import numpy as np

from fusewise.base.samples import Block
from fusewise.messages import Decision
from fusewise.model.loading import load_model
from fusewise.pipeline import Pipeline
from fusewise_training.demo.simulation import WINDOW

ACC, GYRO = slice(0, 3), slice(3, 6)


def during(first, last):
    """The samples of these windows."""
    return slice(first * WINDOW, last * WINDOW)


def push(pipeline, samples, start=0):
    times = (start + np.arange(len(samples))) / pipeline.config.signal.rate_hz
    return pipeline.push(Block(0, times, np.asarray(samples, np.float32)))


def run(config, samples, pin=None):
    pipeline = Pipeline(config, load_model(config))
    pipeline.pin(pin)
    return push(pipeline, samples) + push(pipeline, samples[:0])


def only(kind, messages):
    return [message for message in messages if isinstance(message, kind)]


def accuracy(messages, labels, rows=slice(None)):
    said = [decision.label for decision in only(Decision, messages)]
    assert len(said) == len(labels)
    return np.mean(np.array(said)[rows] == np.array(labels)[rows])
