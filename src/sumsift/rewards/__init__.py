"""What self-critical training rewards a summary for."""
