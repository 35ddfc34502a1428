"""The life of an incident, from its opening to its delivery."""
