"""Train, and drive a patrol in a headless Gazebo with the nodes of a real robot."""

import sys
from argparse import ArgumentParser

from ...errors import InputError
from ...task.options import BAD_INPUT
from ..launch.deadline import exit_within
from ..main import require_ros
from .simulation import SimulationError, add_arguments, simulate


def main() -> int:
    parser = ArgumentParser(prog=f"python -m {__package__}", description=__doc__)
    add_arguments(parser)
    parser.add_argument("--laps", default="3", help="how many laps to drive; 0 for ever (default: 3)")
    options = parser.parse_args()
    options.set.insert(0, f"laps={options.laps}")
    try:
        require_ros()
        from .attendant import NEEDS_A_PERSON, Attendant

        with simulate(options) as check:
            attendant = Attendant(check)
            attendant.begin()
            while attendant.status.state not in (*NEEDS_A_PERSON, "done") and not attendant.interrupted:
                attendant.spin()
    except (InputError, SimulationError) as error:
        print(f"error: {error}", file=sys.stderr)
        return BAD_INPUT if isinstance(error, InputError) else 1
    return 128 + attendant.interrupted if attendant.interrupted else int(attendant.status.state != "done")


if __name__ == "__main__":
    exit_within(2, code := main())  # Fast DDS can hang in its teardown.
    sys.exit(code)
