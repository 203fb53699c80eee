"""What each kind of stage does. Torch is imported only where a stage runs a model."""
