"""`make bench`. See docs/development.md."""
