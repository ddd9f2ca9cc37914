"""Task and map files as users type them, each with its right result, for every way of starting the product."""

import re
from dataclasses import dataclass, field

import numpy as np
import pytest
import spot
from PIL import Image

from ltl_rl_planner import Policy
from ltl_rl_planner.logic.hoa import to_hoa

TASK = """\
/**:
  ros__parameters:
    formula: "!lane U dock"
    learner: model_based
    world:
      layout: [". lane dock", ". . ."]
      start_cell: [0, 0]
      execution_probability: 1
"""
ON_MAP = """\
/**:
  ros__parameters:
    formula: "!lane U dock"
    learner: model_based
    world:
      map: plan d'étage/map.yaml
      start_position: [0.25, 0.25]
      cell_size: 0.5
      robot_radius: 0
      execution_probability: 1
    regions:
      dock: {polygon: [1.5, 0, 2, 0, 2, 0.5, 1.5, 0.5]}
      lane: {polygon: [0.5, 0, 1, 0, 1, 0.5, 0.5, 0.5]}
"""
MAP = "image: map.png\nresolution: 0.1\norigin: [0, 0, 0]\nnegate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.196\n"
# The map is 2 m by 1.5 m. Its top row of cells has a wall and unexplored space.
GREYS = np.kron(np.array([[254, 0, 205, 254], [254] * 4, [254] * 4], np.uint8), np.ones((5, 5), np.uint8))
MAP_CELLS = ". # # . / . . . . / . lane . dock"


def edited(text, changes):
    for old, new in changes.items():
        assert old in text, old
        text = text.replace(old, new)
    return text


@dataclass
class Typed:
    """Edits to the clean task file and map. It is refused if it has a `refusal`, and else read as `meant`."""

    task: dict = field(default_factory=dict)
    map: dict | None = None
    pixels: np.ndarray = field(default_factory=lambda: GREYS)
    image: str = "map.png"
    saving: dict = field(default_factory=dict)
    encoding: str = "utf-8"
    refusal: str = ""
    meant: str = '!"lane" U "dock"'
    cells: str = ""
    says: str = ""
    met_at_once: bool = False

    def write(self, folder):
        (folder := folder / "mes tâches" / "plan d'étage").mkdir(parents=True)
        if self.map is not None:
            Image.fromarray(self.pixels).save(folder / self.image, **self.saving)
            (folder / "map.yaml").write_bytes(
                edited(MAP.replace("map.png", self.image), self.map).encode(self.encoding)
            )
        path = folder.with_name("ma tâche.yaml")
        path.write_bytes(edited(TASK if self.map is None else ON_MAP, self.task).encode(self.encoding))
        return path

    def check(self, code, output, saved):
        """`saved` has the policy files that the run left."""
        if self.refusal:
            assert code == 2, output
            assert saved == [], output
            assert re.search(rf"error: .*ma tâche\.yaml: .*{self.refusal}", output), output
            return
        assert code == 0, output
        assert len(saved) == 1, output
        assert self.says in output, output
        policy = Policy.load(saved[0])
        assert spot.are_equivalent(spot.automaton(to_hoa(policy.automaton, "")), spot.formula(self.meant))
        picture = np.full(policy.world.grid.free.shape, "#", object)
        picture[policy.world.grid.free] = [
            ",".join(sorted(policy.world.labels(cell))) or "." for cell in range(policy.world.cells)
        ]
        clean = ". lane dock / . . ." if self.map is None else MAP_CELLS
        assert " / ".join(map(" ".join, picture)) == (self.cells or clean)

    def check_driven(self, output):
        if not self.refusal:
            assert ("Done: the task is met. Steps 0," if self.met_at_once else "Done: ") in output, output


def formula(text, cells=". lane dock / . . .", **result):
    rows = ", ".join(f'"{row}"' for row in cells.split(" / "))
    return Typed({'"!lane U dock"': f'"{text}"', '". lane dock", ". . ."': rows}, cells=cells, **result)


def with_channels(*others):
    return np.dstack([GREYS] * 3 + list(others))


def narrow_door():
    """A wall across the map, with a gap of 0.5 m that lies across two cells."""
    pixels = np.full((15, 20), 254, np.uint8)
    pixels[:3, 12] = pixels[8:, 12] = 0
    return pixels


_GOALS = [f"g{number}" for number in range(30)]
_CHANCE, _DOCK = "execution_probability: 1", "1.5, 0, 2, 0, 2, 0.5, 1.5, 0.5"
_FORMULAS = {
    "a name that starts as an operator": formula(
        "F dock & G !Forklift", ". Forklift dock / . . .", meant='F "dock" & G !"Forklift"'
    ),
    "names that are operators": formula("(!X U R) & F F", ". X R / . . F", meant='(!"X" U "R") & F "F"'),
    "operators that may be names": formula("F R & F F", ". R F", refusal="'F' and 'R' are both operators and labels"),
    "a mistyped name": formula("F chrager", ". charger", refusal="formula: .*'chrager'. Did you mean 'charger'"),
    "SPIN's syntax": formula("[]<>a && []!b", ". b a / . . .", meant="GF a & G !b"),
    "symbols": formula("◇(A ∧ ◇T) ∧ □¬C", ". C A / . . T", meant='F("A" & F "T") & G !"C"'),
    "a patrol that became a premise": formula(
        "GF a & G !lane & low -> F charger",
        ". lane a / low . charger",
        meant="(GF a & G !lane & low) -> F charger",
        says="The task asks for nothing",
        met_at_once=True,
    ),
    "prefix notation": formula("G F i a F b", ". a b", refusal="formula: it is in prefix notation, which is not read"),
    "a contradiction": formula("F a & G !a", ". a", refusal="formula: it contradicts itself"),
    "a goal that is walled off": formula("F a", ". # a", refusal="formula: .*cannot get from the start to 'a'"),
    "a forbidden start": formula("F a & G !c", "c a", refusal=r"formula: the start \[0, 0\].*already violates it"),
    "true": formula("true", meant="true", met_at_once=True),
    "staying where it starts": formula("G dock", "dock .", meant="G dock", met_at_once=True),
    "a start on the goal": formula("F dock", "dock .", meant="F dock", met_at_once=True),
    "an automaton that explodes": formula(
        " & ".join(f"F {goal}" for goal in _GOALS) + " | G g0",
        " ".join(_GOALS),
        refusal="formula: .*limit of 8 s of processor time",
    ),
}
_PARAMS_FILES = {
    "an unquoted !": Typed({'"!lane U dock"': "!lane U dock"}, refusal="formula: .*Put double quotes"),
    "an unquoted ! and a space": Typed({'"!lane U dock"': "! lane U dock"}, refusal="formula: .*Put double quotes"),
    "an unquoted []": Typed({'"!lane U dock"': "[]<>dock"}, refusal="formula: .*Put double quotes"),
    "numbers of any form, and names like booleans": Typed(
        {
            "!lane U dock": "F N & F y & G !on",
            _CHANCE: f"{_CHANCE}\n      cell_size: 1\n    regions:\n      N: {{polygon: [0, 0, 1, 0, 0.5, 1e-3]}}\n"
            "      y: {polygon: [2, 0, 3, 0, 2.5, 1]}\n      on: {polygon: [1.4, 1.5, 1.6, 1.5, 1.5, 1.7]}",
        },
        meant='F "N" & F y & G !on',
        cells=". lane,on dock / N . y",
    ),
    "a mistyped key": Typed(
        {"execution_": "exection_"}, refusal="world.exection_probability: .*Did you mean 'execution_probability'"
    ),
    "a key given twice": Typed(
        {_CHANCE: f"{_CHANCE}\n      {_CHANCE}"}, refusal="execution_probability: give each key"
    ),
    "CRLF, a byte-order mark and tabs": Typed({"\n": "\r\n", ". lane dock": ".\tlane\tdock"}, encoding="utf-8-sig"),
    "accents, and capitals in values": Typed(
        {"dock": "dépôt", "model_based": "Model_Based", _CHANCE: f"{_CHANCE}\n      slip: OTHERS\n      can_stay: Yes"},
        meant='!"lane" U "dépôt"',
        cells=". lane dépôt / . . .",
    ),
    "accents in a Windows code page": Typed({"dock": "dépôt"}, encoding="cp1252", refusal="Save it as UTF-8"),
    "rows of unequal length": Typed({". . .": ". ."}, refusal="world.layout: row 1 has 2 cells and row 0 has 3"),
    "a start on an obstacle": Typed({". lane": "# lane"}, refusal=r"world.start_cell: \[0, 0\] is on an obstacle"),
    "a probability of 70": Typed({_CHANCE: "execution_probability: 70"}, refusal="execution_probability: .*equal to 1"),
}
_MAPS = {
    "a PGM whose unexplored grey is under free_thresh": Typed(map={"0.196": "0.25"}, image="map.pgm"),
    "an unexplored grey of 206": Typed(map={}, pixels=np.where(GREYS == 205, 206, GREYS).astype(np.uint8)),
    "an unexplored grey in scale mode": Typed(map={"0.196": "0.25\nmode: scale"}),
    "an unexplored grey, negated": Typed(map={"negate: 0": "negate: 1", "0.196": "0.25"}, pixels=255 - GREYS),
    "a 16-bit PNG with a transparent grey": Typed(
        map={},
        pixels=np.where(GREYS == 205, 65_000, GREYS * np.uint16(257)).astype(np.uint16),
        saving={"transparency": 65_000},
    ),
    "corners as RViz prints them": Typed({_DOCK: "[1.5, 0, 0.002], [2, 0, 0], [2, 0.5, 0], [1.5, 0.5, -0.001]"}, {}),
    "a negated BMP in colour": Typed(map={"negate: 0": "negate: 1"}, pixels=255 - with_channels(), image="map.bmp"),
    "a scaled PNG with transparency": Typed(
        map={"0.196": "0.25\nmode: Scale"}, pixels=with_channels(np.where(GREYS == 205, 0, 255).astype(np.uint8))
    ),
    "raw values": Typed(
        map={"0.196": "0.196\nmode: raw"}, pixels=np.select([GREYS == 0, GREYS == 205], [100, 255]).astype(np.uint8)
    ),
    "a map saved on Windows": Typed(
        {"\n": "\r\n", "étage/map": "étage\\map"}, {"\n": "\r\n", "map.png": ".\\map.png"}, encoding="utf-8-sig"
    ),
    "a backslash in double quotes": Typed(
        {"plan d'étage/map.yaml": '"plan d\'étage\\map.yaml"'}, {}, refusal="map: .*Use single quotes"
    ),
    "an image's name in another case": Typed(map={"map.png": "Map.PNG"}, refusal="Map.PNG: .*did you mean 'map.png'"),
    "a yaw": Typed(map={"0, 0]": "0, 1.57]"}, refusal="map.yaml: origin: its yaw is 1.57.*Rotate the image"),
    "an origin of -nan": Typed(map={"0, 0]": "0, -nan]"}, refusal="map.yaml: origin: it should be a finite number"),
    "a missing image": Typed(map={"map.png": "gone.png"}, refusal="map.yaml: image: gone.png: No such file"),
    "islands": Typed(map={}, pixels=narrow_door(), refusal="from the start to 'dock'.*cell_size out, or set it to"),
    "a forbidden strip thinner than a cell": Typed(
        {"0.5, 0, 1, 0, 1, 0.5, 0.5, 0.5": "0.99, 0, 1.01, 0, 1.01, 0.4, 0.99, 0.4"},
        {},
        cells=". # # . / . . . . / . lane lane dock",
    ),
    "a goal smaller than a cell": Typed({_DOCK: "1.6, 0.1, 1.61, 0.1, 1.6, 0.11"}, {}),
    "a goal off the map": Typed({_DOCK: "5, 5, 6, 5, 6, 6"}, {}, refusal="regions.dock: it lies off the map"),
}
_ALL = _FORMULAS | _PARAMS_FILES | _MAPS
every_typed_input = pytest.mark.parametrize("typed", _ALL.values(), ids=list(_ALL))
# All go through the one reader. Each way into ROS need only show that it uses that reader, and reports its refusals.
_FEW = "an unquoted !", "numbers of any form, and names like booleans", "a mistyped name", "a map saved on Windows"
a_few_typed_inputs = pytest.mark.parametrize("typed", [_ALL[name] for name in _FEW], ids=_FEW)
