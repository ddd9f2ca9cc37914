# A whole policy, so that a robot needs no files in common with its trainer.

string formula
uint8[] data  # The bytes of policy.npz.
bool simulated
