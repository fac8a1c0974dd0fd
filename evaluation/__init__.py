"""Offline evaluation: metrics, statistics, breakdowns and tables."""
