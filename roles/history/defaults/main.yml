---
history_events: 20
