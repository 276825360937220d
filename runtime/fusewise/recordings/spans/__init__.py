"""Labels that are kept beside a recording, as stretches of its time."""
