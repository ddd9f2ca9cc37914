"""`learner: deep_q`: model-free deep Q-learning, from a stream of transitions and labels."""
