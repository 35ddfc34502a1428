"""Avro and Protobuf behind a schema registry, turned into JSON for the one column mapping."""
