"""Docker and podman: their images, and containers that get the cards."""
