"""The Data screen: choosing data, checking what was read, and looking after a data set."""
