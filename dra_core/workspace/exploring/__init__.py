"""What Explore shows and Export saves: a view of a run, the queries behind it, and its figures."""
