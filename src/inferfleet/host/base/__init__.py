"""What every part of a host uses: errors, files, records, processes and systemd."""
