"""Putting fusewise on a device."""
