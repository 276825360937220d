"""Rules that turn members' outputs into one answer."""
