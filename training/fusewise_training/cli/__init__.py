"""Commands that need the training extra. Each imports its work only when it runs."""
