"""A trained model away from its run: exported, on new scans, and behind a page."""
