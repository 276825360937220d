"""Learning what a healthy sensor looks like."""
