"""From one scan to an aligned brain, its regions and its volumes."""
