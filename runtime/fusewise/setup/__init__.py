"""Setting a device up: finding out what a source prints, writing a starter config, and recording."""
