"""The checks of an audit that need only tables: no image and no training."""
