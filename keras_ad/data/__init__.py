"""From chosen people to batches: splits, features, crops."""
