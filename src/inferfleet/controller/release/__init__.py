"""From one host's variables to what it is to run: its desired state and its units."""
