"""`audit`: whether a result can be believed."""
