"""From several runs to one answer."""
