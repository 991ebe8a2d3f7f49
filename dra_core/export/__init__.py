"""Writers of the files that leave the app."""
