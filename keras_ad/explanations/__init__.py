"""What a trained fold relies on, measured on the people whom it held out."""
