"""What every layer may use: settings, progress and safe file writing."""
