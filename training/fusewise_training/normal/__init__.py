"""`train --normal`: a bundle from recordings of normal operation alone."""
