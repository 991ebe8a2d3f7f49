"""What stands between the network and the pages: the token check, the routes, and whose workspace is whose."""
