"""From an embedding to an answer: maps, clusters, markers, names and scores."""
