"""Watching devices through a broker."""
