"""The jobs that derive from a store: builds, splits and evaluations."""
