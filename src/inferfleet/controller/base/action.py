"""The base of our action plugins."""

from __future__ import annotations

import base64
import hashlib
import uuid
from collections.abc import Mapping
from pathlib import Path

from ansible.constants import DEFAULT_LOCAL_TMP
from ansible.plugins.action import ActionBase

from ...host.base.errors import FleetError
from ...host.base.records import Json
from . import project, zipapp
from .schema import Context
from .variables import Variables, plain

# Ansible imports an action before it forks for each host, so this is done once a run.
CODE = zipapp.build()
CODE_SHA256 = hashlib.sha256(CODE).hexdigest()
NEEDS_TERMINAL = "you must have a tty to run sudo"


class ModuleFailed(Exception):
    """Carries a module's own failed result out of an action."""

    def __init__(self, result: Json) -> None:
        super().__init__(result.get("msg"))
        self.result = result


class FleetAction(ActionBase):
    """An action that calls the module of its own name. Some do work on the controller around that."""

    _supports_check_mode = True
    keeps_code = True
    """Whether the host may cache our code. Not for an action that promises to change nothing."""

    def work(self, task_vars: Json) -> Mapping[str, object]:
        return self.call_module(task_vars, self._task.args)

    def run(self, tmp: None = None, task_vars: Json | None = None) -> Json:
        super().run(tmp, task_vars)
        try:
            return dict(self.work(task_vars or {}))
        except ModuleFailed as failure:
            return failure.result
        except FleetError as error:
            return {"failed": True, "msg": str(error)}
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)

    def call_module(self, task_vars: Json, arguments: Mapping[str, object], name: str | None = None) -> Json:
        """See host/module.py for the other half."""
        dry = self._task.check_mode
        arguments = {**arguments, "code": {"sha256": CODE_SHA256, "keep": self.keeps_code and not dry}}
        # In a dry run a host that lacks the code would ask for it in every call.
        result: Json = {"needs_code": True} if dry else self._execute_module(name, arguments, task_vars=task_vars)
        if result.get("needs_code"):
            arguments = {**arguments, "code_archive": base64.b64encode(CODE).decode()}
            result = self._execute_module(name, arguments, task_vars=task_vars)
        if result.get("failed") and NEEDS_TERMINAL in result.get("module_stderr", ""):
            raise FleetError(
                "This host's sudo has `requiretty`, which refuses Ansible's pipelining. "
                "Set `ansible_pipelining: false` for the host, or remove that line from its sudoers."
            )
        if result.get("failed"):
            raise ModuleFailed(result)
        return result

    def variables(self, task_vars: Json) -> Variables:
        return Variables(task_vars.keys(), lambda name: plain(self._templar.template(task_vars[name])))

    def context(self, task_vars: Json) -> Context:
        inventory = Path(task_vars.get("inventory_dir") or ".").absolute()
        folders = (inventory, inventory.parent, self.fleet_folder(task_vars), project.ROOT)
        return Context(folders, Path(DEFAULT_LOCAL_TMP))

    def fleet_folder(self, task_vars: Json) -> Path:
        return Path(task_vars["ansible_config_file"] or ".").parent.absolute()

    def send(self, path: Path) -> str:
        """Copy a file to this task's temporary folder on the host, and return its path there.

        The login user can write to that folder, so a module checks the hash of the copy that it keeps.
        """
        shell = self._connection._shell
        remote = str(shell.join_path(shell.tmpdir or self._make_tmp_path(), uuid.uuid4().hex))
        self._transfer_file(str(path), remote)
        return remote
