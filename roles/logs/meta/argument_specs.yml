---
argument_specs:
  main:
    short_description: Show the servers' recent lines, merged by time
    description: Changes nothing.
    options:
      logs_deployment:
        type: str
        description: The deployment whose lines to show. By default all.
      logs_minutes:
        type: float
        default: 10
        description: How far to look back.
      logs_filter:
        type: str
        description: A regular expression, in Python's form, that a line must contain.
      logs_lines:
        type: int
        default: 200
        description: How many of the last lines to show.
