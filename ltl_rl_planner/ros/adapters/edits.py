"""The planner's parameters that can be set while it runs. It keeps the edits, and tells the other nodes."""

import json
from pathlib import Path
from typing import Any

from ltl_rl_msgs.msg import Edits as EditsMessage
from pydantic import TypeAdapter, ValidationError
from rcl_interfaces.msg import SetParametersResult
from rclpy.parameter import Parameter

from ...driving.mission import Mission
from ...driving.validation import require_workable
from ...errors import InputError, blame
from ...storage.files import write_atomically
from ...storage.paths import expand
from ...task.edits import EDITABLE, Edits, edited, value_of, with_parameter
from ..task_node import LATCHED, TaskNode


class Editor:
    """A real robot's edits are kept in `path`, so that a relaunch does not unfence a hazard."""

    def __init__(self, node: TaskNode, mission: Mission, path: Path | None, on_edit: Any) -> None:
        self._node, self._mission, self._path, self._on_edit = node, mission, path, on_edit
        self._edits: Edits = {}
        self._mirroring = self._unmirrored = False
        self._publisher = node.create_publisher(EditsMessage, "edits", LATCHED)
        node.add_on_set_parameters_callback(self._on_parameters)
        if path and path.exists():
            with blame(f"the live edits in {path}, which you may delete"):
                self._edits = self._saved(path)
                self._apply(edited(node.file_site, self._edits))
            if self._edits:
                node.log.warning(f"These live edits are still in force: {', '.join(self._edits)}")
        self._publish()

    def _saved(self, path: Path) -> Edits:
        """An edit gives way to a task file in which the same region or speed has since changed."""
        try:
            saved = TypeAdapter(dict[str, tuple[Any, Any]]).validate_json(path.read_bytes())
        except ValidationError:
            raise InputError("the file is damaged") from None
        return {key: now for key, (was, now) in saved.items() if was == value_of(self._node.file_site.settings, key)}

    def mirror(self) -> None:
        """Make the parameters read as the edits left them. Call it often: ROS forbids that within its callback."""
        if self._unmirrored:
            self._mirroring, self._unmirrored = True, False
            self._node.declare_settings()
            self._mirroring = False

    def _on_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        if self._mirroring:
            return SetParametersResult(successful=True)
        node, edits = self._node, self._edits
        try:
            for key, value in ((each.name, each.value) for each in parameters if each.name != "use_sim_time"):
                if not EDITABLE.fullmatch(key):
                    raise InputError(f"{key}: only regions.NAME.KEY and robot.max_speed can be set here")
                value = value.tolist() if hasattr(value, "tolist") else value
                value = (
                    str(expand(value).absolute())
                    if key.endswith(".mask") and isinstance(value, str) and value
                    else value
                )
                edits = with_parameter(edits, node.file_site.settings, key, value)
            site = edited(node.file_site, edits)
            require_workable(site, self._mission.revisions, self._mission.policy, node.count_publishers("policy") > 0)
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self._edits = {
            key: now for key in edits if (now := value_of(site.settings, key)) != value_of(node.file_site.settings, key)
        }
        self._apply(site)
        self._on_edit()
        self._publish()
        return SetParametersResult(successful=True, reason=self._save())

    def _apply(self, site: Any) -> None:
        self._node.adopt(site)
        self._mission.edit(site)
        self._unmirrored = True

    def _publish(self) -> None:
        changes, history = json.dumps(self._edits), json.dumps(self._mission.history)
        self._publisher.publish(EditsMessage(changes=changes, history=history, simulated=self._node.simulated))

    def _save(self) -> str:
        saved = {key: (value_of(self._node.file_site.settings, key), now) for key, now in self._edits.items()}
        try:
            if self._path:
                write_atomically(self._path, json.dumps(saved).encode())
        except InputError as error:
            return f"It is in force, but a relaunch will forget it: {error}"
        return ""
