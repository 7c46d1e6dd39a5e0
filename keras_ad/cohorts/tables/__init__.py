"""Tables as people save them: reading, checking and joining them, and writing safe CSV."""
