"""The long-running process: ports in, pipeline, messages out."""
