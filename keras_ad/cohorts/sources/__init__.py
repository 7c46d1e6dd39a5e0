"""What `manifest` can read. A new source is one file here, and one line in `reading.READERS`."""
