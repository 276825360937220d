"""Commands for the laptop. The daemon imports none of this."""
