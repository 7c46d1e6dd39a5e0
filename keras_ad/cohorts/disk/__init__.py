"""Files as they were downloaded: archives, image files, and whose they are."""
