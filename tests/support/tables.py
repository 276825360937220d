"""Small tables of features with known structure."""

import numpy as np

from fusewise_training.features.table import FeatureTable, Layout


def blobs(rows, classes=3, offset=0.0, seed=0, **widths):
    """Overlapping classes, in six groups. The class centres do not depend on `seed`."""
    layout = Layout.plain(**(widths or {"left": 4, "right": 3}))
    y, width = np.arange(rows) % classes, len(layout.owners)
    centres = np.random.default_rng(99).normal(size=(classes, width)) * 1.3
    x = centres[y] + np.random.default_rng(seed).normal(size=(rows, width)) + offset
    return FeatureTable(
        layout, tuple("abcdefghij"[:classes]), x.astype(np.float32), y, np.arange(rows) // classes % 6
    )
