"""`ltl-rl edit`: write a task by pointing at its map."""
