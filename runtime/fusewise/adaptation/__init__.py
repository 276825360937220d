"""What is remembered between windows: health, swaps and state."""
