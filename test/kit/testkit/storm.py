"""Storm as an independent judge. It reads the exported PRISM models, and translates the formula itself."""

import re

import spot
import stormpy


def storm_probability(model_text, formula, folder, operator="Pmax"):
    """None for the few formulas whose automaton Storm builds and then fails to read."""
    path = folder / "model.prism"
    path.write_text(model_text)
    program = stormpy.parse_prism_program(str(path))
    properties = stormpy.parse_properties(f"{operator}=? [ {_for_storm(formula)} ]", program)
    model = stormpy.build_model(program, properties)
    # Storm's default can stop well short of the answer. Its sound mode is within 1e-6.
    sound = stormpy.environments.sound()
    try:
        result = stormpy.model_checking(model, properties[0], environment=sound, only_initial_states=True)
    except RuntimeError as error:
        if "acc-name" in str(error):
            return None
        raise
    return result.get_value(model.initial_states[0])


def _for_storm(formula):
    """Storm's syntax has fewer operators, other precedences, and labels in quotes."""
    plain = spot.unabbreviate(spot.formula(formula), "eiMRW^").to_str(parenth=True)
    return re.sub(r"\b[a-z]\w*", r'"\g<0>"', plain).replace("(1)", "(true)")


def in_steps(task):
    """The formula of a task whose step is 1 s, as Spot's own bounds have it. An unanswered failure ends the run."""
    failures = [f"G !{name}" for name in task.world.events if name.endswith("_failed") and name not in task.formula]
    return " & ".join([f"({task.formula.replace('s]', ']')})", *failures])
