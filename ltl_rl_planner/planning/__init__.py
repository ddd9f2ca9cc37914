"""The product of a world and an automaton, the objectives on it, and their solution."""
