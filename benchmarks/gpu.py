"""Check and time the CUDA path of both networks, in a few minutes. It needs torch, Spot and Gymnasium, and no ROS.

python benchmarks/gpu.py [large_task.yaml]
"""

import sys

import gpu_deep
import gpu_reduced_variance
import torch

if __name__ == "__main__":
    if not torch.cuda.is_available():
        sys.exit("There is no CUDA device here.")
    print(torch.cuda.get_device_name(), "with torch", torch.__version__)
    checks = gpu_deep.updates(), gpu_deep.trainings(), gpu_reduced_variance.steps()
    good = gpu_reduced_variance.trainings(sys.argv[1:]) and all(checks)
    sys.exit(0 if good else "The CUDA path is not as good as the CPU's.")
