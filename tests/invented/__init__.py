"""Downloads of invented people, laid out as each cohort lays out its own."""
