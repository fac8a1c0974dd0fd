"""Running crawls, builds and evaluations unattended."""
