"""From downloads to a manifest, and from a manifest to the people of a study."""
