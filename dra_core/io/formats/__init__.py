"""One reader for each kind of file. Each returns a `Part` and knows nothing of the others."""
