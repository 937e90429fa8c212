"""The user's folder and command line, and what is derived from the inventory as a whole."""
