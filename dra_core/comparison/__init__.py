"""Comparing methods: what to run, how one run is scored, and the table of the results. Nothing here is stored."""
