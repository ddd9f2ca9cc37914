"""How a sparse MDP is solved. Only this package knows how its linear systems are factorised."""
