"""What every other package builds on: errors, settings, plug-ins, progress and files."""
