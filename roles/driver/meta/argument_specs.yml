---
argument_specs:
  stage:
    short_description: Check the host, and fetch what its driver needs while the servers run
    description: Sets the fact `driver_pending`, which says whether `switch` has work.
    options:
      driver_version:
        type: raw
        description: The driver to have. Left out, the one that is there is adopted.
      driver_toolkit_version:
        type: raw
        description: The toolkit to have, where it has a version of its own (ROCm, CUDA, CANN, CoreX).
      driver_installer:
        type: dict
        description: The vendor's script, package or archive, as `{src, sha256}`. `src` is a controller path or a URL.
      driver_extra_installers:
        type: dict
        default: {}
        description: Further installers in the same shape, by component (`toolkit`, `firmware`, `kernels`, `nnal`).
      driver_installer_flags:
        type: dict
        default: {}
        description: By component (`driver` and those above), a list of flags that replaces ours.
      driver_flavor:
        type: str
        description: NVIDIA's `open` or `proprietary` modules. Left out, it follows from the cards and the version.
      driver_repository:
        type: str
        description: A mirror of the vendor's package repository. With `""`, only the host's own sources are used.
      driver_repository_key:
        type: str
        description: The URL of that repository's signing key, if it is not at the vendor's usual path.
      driver_packages:
        type: list
        elements: str
        default: []
        description: >-
          The driver's packages, each `name` or `name=version`, in place of the vendor's usual ones. It needs
          driver_version.
      driver_toolkit_packages:
        type: list
        elements: str
        default: []
        description: The same for the toolkit.
      driver_build_packages:
        type: list
        elements: str
        description: What building the module needs beside the kernel's headers, in place of the vendor's list.
      driver_kernel:
        type: str
        description: The kernel to build the module for (NVIDIA and AMD). Left out, the running one.
      driver_modules:
        type: list
        elements: str
        description: The kernel modules to load and check, the driver first, in place of the vendor's list.
      driver_modules_signed:
        type: bool
        default: false
        description: Whether this site has modules signed for Secure Boot by means that inferfleet cannot see.
      driver_reboot:
        type: bool
        default: false
        description: Whether a host may be rebooted if its driver needs that. If not, the host fails and waits for one.
      driver_reboot_timeout:
        type: int
        default: 1200
        description: Seconds to wait for a rebooted host.
      driver_install_timeout:
        type: int
        default: 3600
        description: Seconds that one installer, or one call of apt or dnf, may take.
      driver_health_timeout:
        type: int
        default: 120
        description: Seconds after which a card's matmul, with the import of torch, counts as hung.
      driver_health_memory_percent:
        type: int
        default: 10
        description: The share of a card's memory that may be in use when a server is about to start on it.
  switch:
    short_description: Install the driver and unload the old one, with the servers stopped
    description: Reboots the host in hand if nothing less will do and `driver_reboot` allows it.
    options: {}
  install:
    short_description: Install the vendor's components, for the vendors' own roles
    options: {}
  runtime:
    short_description: Load the driver, and describe the cards and the serving environment
    description: Sets the fact `driver_runtime`, with `cards`, `env`, `visible_devices`, `groups` and `prefixes`.
    options: {}
  health:
    short_description: Prove that the cards can compute
    options:
      driver_health_service:
        type: dict
        required: true
        description: Set by the caller. A server's `python`, `env`, `cwd` and `user`.
      driver_health_cards:
        type: list
        elements: int
        required: true
        description: Set by the caller. The cards on which servers are about to start.
