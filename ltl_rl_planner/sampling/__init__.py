"""Where to sample the world. It is no learner: every learner gets the same experience from it."""
