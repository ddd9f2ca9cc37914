"""From the text of a formula to a Rabin automaton held as plain tables."""
