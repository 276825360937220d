"""From recordings to labelled windows: cutting, splits, augmentation and injected faults."""
