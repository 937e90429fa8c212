---
argument_specs:
  main:
    short_description: Adopt the vendor's vLLM, build a venv, or run an image
    description: Sets the fact engine_release.
    options:
      engine_python:
        type: str
        description: The interpreter of a vLLM that is on the host, to adopt it. Without it or an image, the host gets a venv.
      engine_image:
        type: raw
        description: >-
          A container image with vLLM: a registry reference, or {src, sha256} for a saved image on the controller.
          With it, engine_python names an interpreter in the image, and is rarely needed. docs/containers.md has more.
      engine_runtime:
        type: str
        choices: [docker, podman]
        description: By default the host's own, and podman where it has none. A missing one is installed.
      engine_registry_login:
        type: dict
        description: The username and password for the pull. The host does not keep them.
      engine_image_scripts:
        type: list
        elements: str
        default: []
        description: Scripts in the image that set up its environment. They are sourced in place of its entry point.
      engine_privileged:
        type: bool
        description: Whether containers get --privileged. No vendor turns it on by default.
      engine_container_options:
        type: list
        elements: str
        default: []
        description: More options for the runtime's `run`, each as one word, such as --volume=/adapters:/adapters:ro.
      engine_base_python:
        type: str
        default: /usr/bin/python3
        description: The interpreter from which the venv is made, or a version such as "3.10" for a delivered one.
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
          Take an adopted engine's changed files for its new baseline, and restart its servers. Or take the image
          to which the tag of engine_image has moved. Give it for one run.
      engine_platform:
        type: dict
        description: >-
          The python, machine and glibc to choose wheels for. With it, playbooks/cache.yml reaches no host.
          Without it, the host is asked.
  fetch:
    short_description: Send the engine's files, and build nothing
    description: For a host whose driver must change first, so that a missing or wrong file stops no server.
