---
logs_minutes: 10
logs_lines: 200
