"""Reading a GTFS-Realtime feed of service alerts, and placing them on the network."""
