"""A mission on a small layout, which a test moves by hand."""

from testkit.tasks import write_task

from ltl_rl_planner import load_task, train
from ltl_rl_planner.driving.mission import Mission
from ltl_rl_planner.driving.observation import Observation
from ltl_rl_planner.task.site import load_site

LAYOUT = ["a . . b", ". c . ."]
PATROL, RIGHT, LEFT = "GF a & GF b & G !c", 1, 3


class Robot:
    def __init__(self, folder, formula=PATROL, laps=0, **keys):
        self.file = write_task(folder, formula, LAYOUT, (0, 1), {"execution_probability": 1}, **keys)
        self.site, self.moves, self.now = load_site([self.file], {}), 0, 0.0
        self.mission = Mission(self.site, laps, real=True, clock=lambda: self.now)
        self.mission.offer(self.policy())
        self.goes_to((0, 1))

    def policy(self, **overrides):
        return train(load_task(self.file, overrides)).policy

    def goes_to(self, *places, run=1, jumped=False):
        for place in places:
            labels = self.site.world.labels(self.site.world.state(self.site.world.grid.number(*place), ()))
            self.mission.observe(Observation(run, self.moves, place, labels, jumped=jumped))
            self.moves += 1
        return self.mission.status.state
