---
argument_specs:
  main:
    short_description: Adopt the vendor's vLLM, or build a venv
    description: Sets the fact engine_release.
    options:
      engine_python:
        type: str
        description: The interpreter of a vLLM that is on the host, to adopt it. Leave it out to get a venv.
      engine_base_python:
        type: str
        default: /usr/bin/python3
        description: The interpreter from which the venv is made.
      engine_packages:
        type: list
        elements: raw
        default: []
        description: >-
          Requirements, wheels, source builds and installers, in order. They go into the venv, or ahead of an adopted
          engine on its path. docs/hosts.md has the forms.
      engine_system_packages:
        type: list
        elements: str
        default: []
        description: OS packages that the engine or its build needs, from the host's own repositories.
      engine_accept_changes:
        type: bool
        default: false
        description: >-
          Take an adopted engine's changed files for its new baseline, and restart its servers. Give it for one run.
      engine_platform:
        type: dict
        description: >-
          The python, machine and glibc to choose wheels for. With it, playbooks/cache.yml reaches no host.
          Without it, the host is asked.
  fetch:
    short_description: Send the engine's files, and build nothing
    description: For a host whose driver must change first, so that a missing or wrong file stops no server.
