"""Find the parts of a corpus from the names of its files. Start with `parts.list_parts`."""
