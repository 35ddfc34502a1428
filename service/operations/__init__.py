"""What users can ask for, each written once for the command line and the HTTP API."""
