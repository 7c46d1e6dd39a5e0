"""Each command as a function that chains the steps below it."""
