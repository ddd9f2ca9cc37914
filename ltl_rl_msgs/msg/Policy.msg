# A whole policy, so that a robot needs no files in common with its trainer.

string formula
uint8[] data  # The bytes of policy.npz.
bool replaces  # False for a trainer's first policy, which only a planner with no policy takes.
bool formula_overridden  # The trainer was launched with a formula in place of its task file's.
bool continues  # It is for the same formula after an edit, so the task's progress is kept.
bool simulated
