"""One data file per vendor, and what detects and describes them. Nothing outside asks which vendor a host has."""
