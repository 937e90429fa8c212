"""Stand-ins for the vendors' hardware, installers and packages. See docs/development.md."""
