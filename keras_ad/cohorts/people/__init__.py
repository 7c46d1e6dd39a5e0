"""From a manifest's rows to the people of a study, with their classes."""
