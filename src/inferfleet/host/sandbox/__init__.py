"""Running programs as a service would, against staged files, in a private mount namespace."""
