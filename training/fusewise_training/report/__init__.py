"""The page that `train` writes beside a bundle."""
