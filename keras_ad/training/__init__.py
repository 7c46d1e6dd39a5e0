"""Training one fold of any network."""
