"""From a watch's movers to `shift` incidents: one for each upheaval, and none twice for a move."""
