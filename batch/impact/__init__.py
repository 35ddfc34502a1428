"""What a change did: riders that came, against those that untouched places say would have."""
