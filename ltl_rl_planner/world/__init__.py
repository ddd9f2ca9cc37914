"""A finite labelled MDP: what it looks like, how it moves, and what has been seen of it."""
