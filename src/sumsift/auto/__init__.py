"""`sumsift train`: from a file of pairs to a summariser, with no experiment file to write."""
