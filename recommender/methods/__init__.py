"""The built-in methods, and those that users write."""
