"""The task file: one schema and one reader, for the command line and every node."""
