"""From windows to messages: by classifying, or by watching for what is not normal."""
