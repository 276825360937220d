"""Putting a device to work, and finding out why it does not."""
