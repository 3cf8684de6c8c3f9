"""The config: its shape, its components, how it is read and overridden, and what is installed."""
