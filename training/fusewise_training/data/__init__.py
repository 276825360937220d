"""From recordings to labelled windows: clips, splits, augmentation and injected faults."""
