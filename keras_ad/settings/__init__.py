"""Every setting with its default. Nothing here imports Keras."""
