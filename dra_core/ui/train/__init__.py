"""The Train screen: the settings, a run as it trains, and past runs."""
