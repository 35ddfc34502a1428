"""The figures of a ridership report."""
