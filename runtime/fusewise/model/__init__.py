"""The bundle, and the model that it loads into."""
