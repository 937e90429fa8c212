"""Read-only accounts of a whole host: its survey, contents, details and metrics."""
