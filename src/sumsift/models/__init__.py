"""The kinds of model. base.py is their interface, and the place to add one."""
