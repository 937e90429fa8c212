"""Receive checksummed files."""

from __future__ import annotations

DOCUMENTATION = """
module: inferfleet_artifact
short_description: Put a checksummed file on a host
description:
  - The controller fetches the file once into its cache and checks it. It is sent only if the host lacks it.
  - A transfer resumes where it stopped, and the host checks the result again.
  - A task gives only O(artifact). The action of the same name fills in the other options.
attributes:
  check_mode: {support: full, description: Downloads and sends nothing.}
  diff_mode: {support: full, description: Names the file to be sent.}
options:
  artifact:
    description: A file as the desired state has it, with C(name), C(sha256) and C(src).
    type: dict
  store:
    description: Which of the host's stores takes the files.
    type: str
    choices: [installers, packages, weights, images]
  files:
    description: Each file's C(sha256), C(name) and C(size); with O(parcel) also its piece's C(offset) and C(length).
    type: list
    elements: dict
  parcel:
    description: A file on the host that holds the pieces end to end.
    type: path
"""

EXAMPLES = """
- name: Send the installer
  inferfleet_artifact:
    artifact: "{{ inferfleet_desired.driver.installers.driver }}"
  register: installer
"""

RETURN = """
path:
  description: The root-owned file on the host, with mode 0644. In check mode, where it would be.
  type: str
  returned: success
"""

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.inferfleet.host.module import CODE_OPTIONS, finish, load_code


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            **CODE_OPTIONS,
            "store": {"type": "str", "required": True, "choices": ["installers", "packages", "weights", "images"]},
            "files": {"type": "list", "elements": "dict", "required": True},
            "parcel": {"type": "path"},
        },
        supports_check_mode=True,
    )
    load_code(module)
    from inferfleet.host.base.artifacts import answer

    finish(module, lambda: answer(module.params, check_mode=module.check_mode))


if __name__ == "__main__":
    main()
