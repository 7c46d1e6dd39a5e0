"""`--recipe best`: features that are never trained, and linear models chosen inside each fold."""
