---
prune_keep_days: 7
