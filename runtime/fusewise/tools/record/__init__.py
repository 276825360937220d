"""`fusewise record`."""
