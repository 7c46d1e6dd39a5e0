"""What `manifest` can read. A new source is one module here, and one line in `reading.py`."""
