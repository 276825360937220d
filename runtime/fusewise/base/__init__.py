"""What every other layer may use."""
