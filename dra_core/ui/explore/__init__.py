"""The Explore screen: a map, and beside it one section at a time."""
