"""Podman hosts with real systemd and sshd, and the engines and models that they serve. See docs/development.md."""
