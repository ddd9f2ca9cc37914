"""Files: their names, YAML and its validation, atomic writes, locks, archives, and the nodes' store."""
