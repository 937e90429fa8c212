"""A stand-in for vLLM: its command line, HTTP API and ways of failing, without a model. See docs/development.md."""

from .version import __version__

__all__ = ["__version__"]
