"""The training pipeline, its result and its checkpoints, and batches of trainings."""
