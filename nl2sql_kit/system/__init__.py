"""The machine: files, the terminal and the hardware."""
