"""The wiring: what the command line and `import egnas` both call."""
