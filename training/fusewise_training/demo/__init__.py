"""A demonstration that needs no hardware."""
